"""Face markers from video: the geometry with a toy network, and the real one if it is there."""

import io
import os

import cv2
import numpy as np
import pytest
from pydantic import ValidationError

from paretofuse.errors import WeightsError
from paretofuse.features.video.landmarks import SIDE, View
from paretofuse.testing.synthetic import encode_clip
from tests.support import tone, write
from tests.unit.features.models import CIRCLE, save_mesh
from tests.unit.features.recordings import HEAD_AND_BODY, built, extract, face_clip

BLACK = np.zeros_like(HEAD_AND_BODY)


@pytest.fixture(scope="module")
def mesh():
    """An extractor with MediaPipe's own network."""
    if not (path := os.environ.get("PARETOFUSE_FACE_MESH")):
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("set PARETOFUSE_FACE_MESH to the path of face_landmark.tflite")
    return built("landmarks", model=path)[1]


def followed(extractor, frames):
    return dict(extractor.follow(io.BytesIO(encode_clip(frames, tone()))))


def test_a_spot_in_a_turned_crop_maps_back_to_its_place_in_the_frame():
    image, view = np.zeros((200, 300), np.uint8), View(140 + 90j, 80 * np.exp(0.7j))
    image[100:104, 150:156] = 255
    moments = cv2.moments(view.cut(image))
    in_crop = complex(moments["m10"], moments["m01"]) / moments["m00"] + (0.5 + 0.5j)
    assert view.in_frame(np.array(in_crop)) == pytest.approx(153 + 102j, abs=0.05)


def test_the_next_view_is_level_with_the_eyes_and_has_a_margin():
    view = View(300 + 200j, SIDE * 2 * np.exp(-0.4j))
    assert View.around(view.in_frame(CIRCLE)) == pytest.approx(view, abs=0.01)


def test_points_are_in_eye_spans_from_the_origin(tiny_model):
    found = extract(
        face_clip(3, 0), "landmarks", model=tiny_model("mesh"), points=[117, 0], origin=0
    )
    assert found.names[:4] == ["x_0_mean", "x_117_mean", "y_0_mean", "y_117_mean"]
    # Point 117 is a quarter of a turn from point 0, on a circle of 64; the eyes are 80 apart.
    np.testing.assert_allclose(found.values, [0, -0.8, 0, 0.8, 0, 0, 0, 0], atol=1e-4)


def test_a_face_that_is_lost_is_found_again(tiny_model):
    _, extractor = built("landmarks", model=tiny_model("mesh"))
    times = list(followed(extractor, [HEAD_AND_BODY, BLACK, *[HEAD_AND_BODY] * 4]))
    assert (times[0], times[-1]) == (0, 0.5)
    assert 0.1 not in times
    assert extractor.extract(io.BytesIO(encode_clip([BLACK] * 2, tone()))) is None


def test_another_network_is_refused(tmp_path):
    for path in save_mesh(tmp_path / "68.onnx", 68), write(tmp_path / "page.tflite", "<html>" * 9):
        with pytest.raises(WeightsError, match="is no face mesh network"):
            extract(face_clip(1, 0), "landmarks", model=str(path))


def test_the_origin_has_to_be_one_of_the_points():
    with pytest.raises(ValidationError, match="1 is not among `points`"):
        built("landmarks", model="mesh.onnx", points=[2, 3])


def test_the_real_mesh_turns_with_the_face(mesh):
    turns = [cv2.getRotationMatrix2D((80, 80), -degrees, 1) for degrees in range(0, 50, 10)]
    frames = [cv2.warpAffine(HEAD_AND_BODY, turn, BLACK.shape[::-1]) for turn in turns]
    first, *_, last = followed(mesh, frames).values()
    expected = (first - (80.5 + 80.5j)) * np.exp(np.radians(40) * 1j) + (80.5 + 80.5j)
    assert np.abs(last - expected).mean() < 0.04 * abs(first[33] - first[263])
