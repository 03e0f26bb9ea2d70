"""One file for each label format, and the helpers that their readers share."""
