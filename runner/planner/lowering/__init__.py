"""Python's syntax tree to typed IR.

Types are found by lowering the loop again and again. Each pass adds to what is known at the
places where paths meet and about the containers; the first pass that adds nothing is kept.
"""
