"""What a plan takes from the script, and what it assumes of it."""
