"""Format 2 of a loop's checkpoint: what some rounds did to the script's own values.

It knows nothing of plans, heaps or executors. `runner upgrade` runs it inside an older install, so
it imports only the standard library and `runner.cpython.sets`. Whatever changes the bytes that it
writes or digests voids users' checkpoints, and needs a new version of the format.
"""
