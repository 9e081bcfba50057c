"""Train word vectors on a table of reviews: python reviews.py reviews.csv COLUMN WORD..."""

import sys

import wordkin

path, column, *words = sys.argv[1:]

corpus = wordkin.Corpus.read(path, column=column).with_phrases()
model = wordkin.train_word2vec(corpus)
print(corpus, model.report, sep="\n")

for word in words:
    print(f"{word}:", *(neighbour for neighbour, cosine in model.vectors.nearest(word, k=5)))

model.save("reviews.wk")
wordkin.explore(model.vectors, "reviews.html")
