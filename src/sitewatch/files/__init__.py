"""Reading and writing plain files: pictures, CSV tables and YAML."""
