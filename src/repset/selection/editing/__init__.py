"""Editing: remove the rows that their neighbours contradict."""
