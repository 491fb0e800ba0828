"""The passes that run rounds side by side: in batches, and in lanes."""
