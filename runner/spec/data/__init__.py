"""Files in and files out. Every table passes through Arrow."""
