"""Corpus discovery for `paretofuse init`: from a folder or a manifest to an experiment file.

`project` is the entry point. It has `from_folder` or `from_manifest` make a `Draft`, checks the
draft by reading the corpus as a run would, and writes the files.
"""
