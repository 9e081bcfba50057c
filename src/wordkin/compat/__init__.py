"""gensim 4's word2vec API, implemented on wordkin. It does not require gensim."""

from wordkin.compat.keyed_vectors import KeyedVectors
from wordkin.compat.sentences import LineSentence, Text8Corpus
from wordkin.compat.word2vec import CallbackAny2Vec, Word2Vec

__all__ = ["CallbackAny2Vec", "KeyedVectors", "LineSentence", "Text8Corpus", "Word2Vec"]
