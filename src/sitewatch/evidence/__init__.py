"""Makes clips, blurs people, and exports events."""
