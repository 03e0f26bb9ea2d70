"""The two papers' detectors as PyTorch modules."""

import os

# Read as the libraries that fetch pretrained weights are imported.
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
