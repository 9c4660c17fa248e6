"""Stochastic gradient descent on an embedding, its objects and their weights together."""
