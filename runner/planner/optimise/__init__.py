"""The passes that make one round cheaper."""
