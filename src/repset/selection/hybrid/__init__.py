"""Hybrids of editing and condensing: drop both the noise and the interior of each class."""
