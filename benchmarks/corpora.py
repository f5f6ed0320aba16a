"""The real corpora as arrays, and two search problems on them."""

import numpy as np
import pandas as pd

from paretofuse.features.catalog import EXTRACTORS
from paretofuse.features.extraction import extract_file
from paretofuse.learners.reducer import fit_reducer

EMOBASE = {"extractor": "opensmile", "feature_set": "emobase"}


def clip_features(folder, **tables_by_column):
    """A block of features for each column, the emotions, and the speakers as numbers."""
    manifest, blocks = pd.read_csv(folder / "manifest.csv"), []
    for column, table in tables_by_column.items():
        extractor = EXTRACTORS.parse(table).build()
        found = (extract_file(extractor, str(folder / file)) for file in manifest[column])
        blocks.append(np.array([features.values for features in found]))
    return blocks, manifest.emotion.to_numpy(), pd.factorize(manifest.speaker)[0]


def javanese_features(corpora):
    markers = {"extractor": "markers", "origin": 0}
    return clip_features(corpora / "javanese-av", file=EMOBASE, markers=markers)


def javanese(corpora):
    """The paper's problem: audio and markers, each reduced to 50 components, and a network."""
    blocks, y, speakers = javanese_features(corpora)
    searched = speakers < 7
    x = np.hstack([fit_reducer(block[searched], 50).transform(block) for block in blocks])
    return x, y, speakers, searched, "mlp"


def isolet(corpora):
    """A wide problem: 617 features, 26 letters, a ridge wrapper. The file names no speakers."""
    data = np.load(corpora / "wide/isolet.npz")
    y = data["y"].ravel()
    parts = pd.Series(y).groupby(y).cumcount().to_numpy() // 4  # 15 parts, with each letter 4 times
    searched = parts < 6
    x = fit_reducer(data["X"][searched], None).transform(data["X"])
    return x, y, parts, searched, "ridge"
