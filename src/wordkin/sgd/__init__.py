"""Stochastic gradient descent on embedding matrices. `training.train_weights` is the entry."""
