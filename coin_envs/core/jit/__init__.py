"""Compiling with Numba: the decorators, the disk cache, and the machine instructions that Numba has no name for."""
