"""Python's operations: for each, its types, its faults and the IR that computes it."""
