"""When to compile a loop, how to cut it into batches, and merging them in round order."""
