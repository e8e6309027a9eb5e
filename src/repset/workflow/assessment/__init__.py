"""Does a method help? `evaluate`, `prepare` and `benchmark`, all on the runner in `folds`."""
