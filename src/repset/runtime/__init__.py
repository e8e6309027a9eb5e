"""How long work runs: compiled, on threads, with its progress shown."""
