"""Python's syntax tree to typed IR.

Types are found by lowering the loop repeatedly. Each attempt adds to what is known of the
containers, and of the variables at each join point. The first attempt that adds nothing is kept.
"""
