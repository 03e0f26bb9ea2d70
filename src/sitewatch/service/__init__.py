"""What `serve` runs: a supervised worker for each camera, notifications and housekeeping."""
