"""Writes, reads and imports the results of `watch`."""
