"""Applies rules to scenes, and raises events. Nothing here reads or writes a file."""
