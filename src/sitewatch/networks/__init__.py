"""The two papers' detectors as PyTorch modules."""
