import io
import struct

import cv2
import numpy as np
import pytest

from paretofuse.features.extraction import extract_file
from paretofuse.features.video.faces import FaceFinder, Frames, frame_positions, steady_boxes
from paretofuse.testing.synthetic import encode_clip
from tests.support import sound_file, tone, write
from tests.unit.features.recordings import PORTRAIT


def extract(clip, count=5, crop="face"):
    return Frames(size=32, count=count, crop=crop).extract(io.BytesIO(clip)).values


@pytest.mark.parametrize(("total", "expected"), [(100, [10, 30, 50, 70, 90]), (3, [0, 0, 1, 2, 2])])
def test_frames_are_spread_evenly(total, expected):
    assert frame_positions(total, 5) == expected


def test_those_frames_are_the_ones_taken():
    clip = encode_clip([np.full((32, 48), 10 * n, np.uint8) for n in range(20)], tone())
    assert extract(clip).mean(axis=(1, 2)) == pytest.approx([20, 60, 100, 140, 180], abs=3)


@pytest.mark.parametrize("zoom", [1, 3])
def test_the_astronauts_face_is_found_at_any_size(zoom):
    box = FaceFinder().largest(cv2.resize(PORTRAIT[:300, :360], None, fx=zoom, fy=zoom))
    assert np.array(box) / zoom == pytest.approx([177, 66, 95, 95], abs=6)


def test_a_frame_without_a_face_borrows_the_nearest_box():
    hidden = np.zeros_like(PORTRAIT)
    hidden[50:180, 160:290] = 200
    face, borrowed = extract(encode_clip([PORTRAIT, hidden], tone()), count=2)
    expected = cv2.resize(PORTRAIT[66:161, 177:272], (32, 32), interpolation=cv2.INTER_AREA)
    assert np.corrcoef(face.ravel(), expected.ravel())[0, 1] > 0.85
    assert borrowed.min() > 190


def test_a_stray_box_is_overruled_but_a_moving_face_is_followed():
    moving = [(10 * n, 5, 80, 80) for n in range(5)]
    assert steady_boxes(moving) == [list(box) for box in moving]
    assert steady_boxes([*moving[:2], (20, 200, 150, 150), *moving[3:]])[2] == [20, 5, 80, 80]


def test_with_no_face_at_all_the_centre_square_is_taken():
    image = np.zeros((32, 96), np.uint8)
    image[:, 32:64] = 200
    assert extract(encode_clip([image] * 3, tone())).min() > 180


def test_a_phones_rotation_flag_is_obeyed():
    image = np.zeros((32, 32), np.uint8)
    image[:, :16] = 200
    clip = encode_clip([image] * 3, tone())
    upright = struct.pack(">9i", 1 << 16, 0, 0, 0, 1 << 16, 0, 0, 0, 1 << 30)
    clockwise = struct.pack(">9i", 0, 1 << 16, 0, -1 << 16, 0, 0, 0, 0, 1 << 30)
    before, track = clip.split(b"tkhd", 1)
    frame = extract(before + b"tkhd" + track.replace(upright, clockwise, 1))[0]
    assert frame[:12].min() > 180
    assert frame[20:].max() < 20


def test_a_file_with_no_video_lacks_the_modality(tmp_path):
    path = write(tmp_path / "a.wav", sound_file(tone()))
    assert extract_file(Frames(32, 5, "face"), str(path)) is None
