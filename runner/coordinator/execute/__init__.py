"""The state machine of batches. It does no I/O and keeps no time."""
