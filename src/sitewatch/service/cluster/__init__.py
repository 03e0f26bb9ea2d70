"""Many machines, through Ray."""

import os

PRIVATE = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_AUTH_MODE": "token"}
os.environ.update(PRIVATE)  # Read as Ray is imported.
