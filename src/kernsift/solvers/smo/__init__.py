"""The one solver of the SVM duals.

From the inside out: `steps` is sequential minimal optimisation on a block of the kernel matrix, and `newton` speeds
it up where the block is ill-conditioned. `decomposition` works through the active variables a block at a time, and
`solver` scans the other rows for variables that should become active. `kernels` is their way to the matrix,
and `caches` holds the values that they keep.
"""
