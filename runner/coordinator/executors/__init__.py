"""What can run a loop's rounds in Python's place."""
