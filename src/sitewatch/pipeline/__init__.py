"""One source from frames to events, and the files that `watch` writes."""
