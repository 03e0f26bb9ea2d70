"""Deep SORT: keeping each person's id from frame to frame."""
