"""The last passes, which leave programs that need nothing but the emitter."""
