"""What the loader puts in front of each loop."""
