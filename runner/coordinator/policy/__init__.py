"""All decisions on speed. Measurements come in and orders go out, with no clock and no I/O."""
