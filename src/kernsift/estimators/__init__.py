"""The scikit-learn classes. Each validates its input, calls a search or a fit, and wraps the result as a model."""
