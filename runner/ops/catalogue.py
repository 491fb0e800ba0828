"""The operation table, with every module that fills it loaded."""

__all__ = [
    *("OPERATIONS", "arithmetic", "comparisons", "functions"),
    *("iteration", "sequences", "subscripts", "tables"),
]
