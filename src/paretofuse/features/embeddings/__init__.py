"""Extractors that run a pretrained transformer on a clip's sound or face."""
