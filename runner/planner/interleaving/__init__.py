"""Consecutive rounds go through their inner loops together, where each would wait for a chain."""
