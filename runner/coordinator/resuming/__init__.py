"""Saving a loop's progress, and skipping what a killed run of the same script had done.

The script runs again from its first line.
"""
