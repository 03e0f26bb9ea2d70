"""Deep SORT, which keeps each person's id from frame to frame."""
