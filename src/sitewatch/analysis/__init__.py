"""The pipeline that turns one camera's frames into scenes and events."""
