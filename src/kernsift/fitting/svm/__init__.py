"""Fitting support vector machines to training rows.

`kernels` gives the solver its kernel matrix, `machines` solves the problems of all the outputs, and `mean_rule`
averages solutions on samples. `expansions` turns the result into what a model holds.
"""
