"""Extractors that read biosignals."""
