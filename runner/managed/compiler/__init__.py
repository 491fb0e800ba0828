"""From syntax to LLVM's text, for the runtime and for programs. Only a compiling fork loads it."""
