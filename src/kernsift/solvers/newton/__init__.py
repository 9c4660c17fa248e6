"""Newton's methods for a loss of linear scores plus a penalty.

`solver` handles any loss and any penalty. `ridge` is the quicker way for a smooth loss with a ridge term alone.
"""
