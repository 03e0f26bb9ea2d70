"""Reads, checks, splits, writes and pre-labels data sets of pictures."""
