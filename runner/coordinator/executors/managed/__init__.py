"""Runs a loop's rounds in order, as managed code."""
