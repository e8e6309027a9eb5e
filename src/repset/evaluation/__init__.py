"""Measures, error estimates, significance tests and table comparison."""
