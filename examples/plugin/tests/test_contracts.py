"""Install the package and pytest, then run `pytest` in the package's folder."""

from paretofuse.testing.contracts import ExtractorContract, LearnerContract


class TestSpectrum(ExtractorContract):
    table = {"extractor": "spectrum", "bands": 16}


class TestCentroids(LearnerContract):
    table = {"learner": "centroids"}
