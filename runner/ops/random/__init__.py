"""Draws from the generators of the standard library and of NumPy."""
