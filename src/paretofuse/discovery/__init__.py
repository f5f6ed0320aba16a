"""`init`: from a folder or a manifest to a first experiment file."""
