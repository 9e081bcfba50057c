"""Compare and plot one-hot, SVD, CBOW and skip-gram vectors: python compare.py TEXT WORD..."""

import sys

import wordkin

path, *words = sys.argv[1:]
corpus = wordkin.Corpus.read(path)

cbow = wordkin.train_word2vec(corpus, architecture="cbow")
skipgram = wordkin.train_word2vec(corpus, architecture="skipgram")
vectors_by_method = {
    "one-hot": wordkin.one_hot(corpus.vocabulary),  # every cosine is 0
    "svd": wordkin.train_svd(corpus),
    "cbow": cbow.vectors,
    "skipgram": skipgram.vectors,
}

for method, vectors in vectors_by_method.items():
    for word in words:
        ranking = (f"{neighbour} {cosine:.2f}" for neighbour, cosine in vectors.nearest(word, k=4))
        print(f"{method:9} {word}:", ", ".join(ranking))
    wordkin.plot_words(vectors, words, neighbours=4).savefig(f"{method}.png")

wordkin.plot_singular_values(vectors_by_method["svd"]).savefig("singular-values.png")
wordkin.plot_loss(cbow).savefig("cbow-loss.png")
wordkin.plot_loss(skipgram).savefig("skipgram-loss.png")
