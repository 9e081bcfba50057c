"""Runtime support for Numba kernels: compiler options, SIMD, random numbers, BLAS and threads."""
