"""Pictures for the HTML report.

Each function draws on the figure that it is given, and returns a caption. Only `canvas` imports
matplotlib, so a summary can name its pictures at no cost.
"""
