"""The script's values to the heap, and back."""
