"""Condensing: keep a subset on which the nearest-neighbour rule still labels the table."""
