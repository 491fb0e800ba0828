"""Compiles ordinary Python to code that runs on a heap of its own, with a collector."""
