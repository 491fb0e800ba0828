"""Operations on lists, tuples, dicts, sets and records, and going through them."""
