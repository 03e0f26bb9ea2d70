"""Scores models and results against the truth."""
