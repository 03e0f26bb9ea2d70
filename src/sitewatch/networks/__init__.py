"""The two papers' detectors as PyTorch modules."""

import os

# Read as the libraries that fetch pretrained weights are imported.
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
os.environ["DISABLE_SAFETENSORS_CONVERSION"] = "1"  # Or transformers would call an outside service to convert weights.
