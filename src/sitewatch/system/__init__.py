"""Threads, timing, and what the machine offers."""
