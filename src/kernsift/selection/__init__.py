"""Choosing among models on held-out rows: splits, metrics, the rule for "better", and the searches."""
