"""Extractors that read tables of markers or of features."""
