"""From tracks and scores to events. Nothing here reads or writes a file."""
