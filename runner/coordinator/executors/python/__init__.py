"""Running rounds as Python batches: their early parts in CPython workers, the rest in order."""
