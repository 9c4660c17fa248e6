"""Connects the solvers to training rows: rows and settings in, an expansion out."""
