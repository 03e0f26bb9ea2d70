"""Finding people by a description or by a picture: which views of them are kept, and how they are ranked."""
