"""Run a batch somewhere: one interface, with threads and Ray behind it."""
