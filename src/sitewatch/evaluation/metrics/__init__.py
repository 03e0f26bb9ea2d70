"""The standard measures of detection, tracking and alerts."""
