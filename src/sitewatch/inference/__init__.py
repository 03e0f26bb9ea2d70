"""Loads model files and runs them."""
