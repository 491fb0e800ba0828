"""Running rounds as machine code."""
