"""What `serve` runs: a worker for each camera, notifications and housekeeping; and moving evidence in and out."""
