"""Whole jobs, from a user's input to results."""
