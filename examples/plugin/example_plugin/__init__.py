"""An extractor and a learner for paretofuse, from a package of their own."""
