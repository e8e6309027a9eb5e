"""The classifiers that the surveyed methods were built around."""
