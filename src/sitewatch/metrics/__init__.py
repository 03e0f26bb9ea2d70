"""Scores that compare results with the truth."""
