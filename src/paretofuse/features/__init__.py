"""Extractors: from a sample's file to its features."""
