"""Running model files."""
