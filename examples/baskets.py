"""Train item vectors on orders, update them, and export neighbours: python baskets.py OLD NEW

Both files are CSV with the columns order and item, and one row per purchased item.
"""

import sys

import pandas

import wordkin


def read_baskets(path):
    return pandas.read_csv(path).groupby("order")["item"].agg(list)


old_baskets, new_baskets = map(read_baskets, sys.argv[1:])

# A basket is unordered, so the context window is the whole basket.
corpus = wordkin.Corpus.from_tokens(old_baskets)
wordkin.train_word2vec(corpus, window="document").save("items.wk")

model = wordkin.Word2Vec.load("items.wk").update(new_baskets)
model.save("items.wk")
print(f"{len(model.vectors):,} items, {model.report.new_words:,} of them new")

model.vectors.nearest_many(k=5).save("neighbours.csv")
