"""What kernels call: the heap, containers, and generators of random numbers."""
