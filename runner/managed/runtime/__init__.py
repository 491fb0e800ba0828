"""What managed code calls. It is written in the typed subset that `subset.py` describes.

Python imports these modules only to read their names and constants, and never calls a routine.
"""
