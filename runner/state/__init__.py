"""Native columns and tables that mirror the script's lists, dicts and sets."""
