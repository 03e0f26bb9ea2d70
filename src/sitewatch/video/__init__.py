"""From files, folders, streams and webcams to frames, and from frames to video files."""
