"""Where a loop's rounds come from."""
