"""Face markers from a real video, beside those that MediaPipe itself gives."""

import numpy as np
import pandas as pd

from tests.unit.features.test_landmarks import mesh  # noqa: F401


def test_the_real_mesh_agrees_with_mediapipes_own_markers(mesh, corpora):  # noqa: F811
    table = pd.read_csv(corpora / "javanese-av/markers/01-01-01_01.csv")
    with (corpora / "javanese-av/video/01-01-01_01.mp4").open("rb") as file:
        noses = np.array([points[1] for _, points in mesh.follow(file)])
    assert np.abs(noses - (table["x_0"] + 1j * table["y_0"])).mean() < 1  # pixel
