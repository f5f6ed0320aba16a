"""Reading users' manifests, tables, signals and annotations."""
