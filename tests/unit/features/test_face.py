import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import arrays
from scipy import ndimage
from skimage.registration import optical_flow_ilk

from paretofuse.features.catalog import EXTRACTORS
from paretofuse.features.datasets import derive, stack, unstack
from paretofuse.features.video.regions import (
    REGIONS,
    flow_histograms,
    optical_flow,
    orientation_histograms,
)
from paretofuse.testing.synthetic import encode_clip
from tests.support import tone
from tests.unit.features.recordings import HEAD_AND_BODY, PORTRAIT, extract, face_clip, moving

DARK_TO_LIGHT = np.tile(np.arange(0, 192, 6, dtype=np.uint8), (32, 1))
CLIP = face_clip(4, speed=1)


@pytest.mark.parametrize(
    ("image", "direction"), [(DARK_TO_LIGHT, 0), (255 - DARK_TO_LIGHT, 4), (DARK_TO_LIGHT.T, 2)]
)
def test_edges_are_counted_from_dark_to_light(image, direction):
    np.testing.assert_allclose(orientation_histograms(image), np.eye(8)[[direction] * 9])


@given(arrays(np.uint8, (12, 12)))
def test_orientation_histograms_agree_with_scipys_sobel(image):
    down, across = (ndimage.sobel(image.astype(float), axis, mode="mirror") for axis in (0, 1))
    angle, strength = (np.degrees(np.arctan2(down, across)) + 22.5) % 360, np.hypot(down, across)
    for number, found in enumerate(orientation_histograms(image)):
        cell = tuple(slice(4 * place, 4 * place + 4) for place in divmod(number, 3))
        counts, _ = np.histogram(angle[cell], 8, (0, 360), weights=strength[cell])
        np.testing.assert_allclose(found, counts / (counts.sum() or 1), atol=1e-9)


def test_flow_keeps_direction_and_speed(rng):
    texture = ndimage.gaussian_filter(rng.normal(size=(64, 64)), 2, mode="wrap")
    before, after = moving((128 + 250 * texture).clip(0, 255).astype(np.uint8), 2, speed=2)
    flow = np.median(optical_flow(before, after), axis=(0, 1))
    assert flow == pytest.approx([2, 0], abs=0.05)
    assert flow[::-1] == pytest.approx(np.median(optical_flow_ilk(before, after), (1, 2)), abs=0.05)
    np.testing.assert_allclose(flow_histograms(before, after), 2 * np.eye(8)[[0] * 4], atol=0.2)


@pytest.mark.parametrize(
    ("region", "rows", "columns"),
    [
        ("right-eye", (87, 114), (188, 223)),
        ("left-eye", (87, 114), (226, 261)),
        ("mouth", (128, 156), (201, 248)),
    ],
)
def test_regions_lie_where_they_should_in_the_astronauts_face(region, rows, columns):
    left, top, width, height = REGIONS[region].within((177, 66, 95, 95))
    assert ((top, top + height), (left, left + width)) == (rows, columns)
    pixels = extract(CLIP, "face", region=region, feature="pixels").values[0]
    patch = PORTRAIT[slice(*rows), slice(*columns)]
    expected = ndimage.zoom(patch, np.divide(32, patch.shape), order=1)
    assert np.corrcoef(pixels, expected.ravel())[0, 1] > 0.5


def test_all_twelve_streams_derive_from_one_extraction():
    streams = [
        EXTRACTORS.parse({"extractor": "face", "region": region, "feature": feature})
        for feature in ("pixels", "orientation", "flow")
        for region in REGIONS
    ]
    (source,) = {stream.source() for stream in streams}
    shared = stack([None, extract(CLIP, "face", **source.arguments())], ["", "clip"])
    derived = [unstack(derive(shared, "face", stream.arguments())) for stream in streams]
    assert [clip.values.shape for _, clip in derived] == [
        (4, width) for width in (4096, 1024, 1024, 1024, *[72] * 4, *[32] * 4)
    ]
    assert not any(clip.values[0].any() for _, clip in derived[8:])
    for number in 1, 6, 11:
        alone = extract(CLIP, "face", **streams[number].arguments())
        np.testing.assert_equal(derived[number], [None, alone])


def test_a_lower_frame_rate_skips_frames():
    assert extract(CLIP, "face", frame_rate=5).times == pytest.approx([0, 0.2])


@pytest.mark.parametrize("extractor", ["face", "motion"])
def test_a_clip_with_no_face_lacks_the_modality(extractor):
    assert extract(encode_clip([PORTRAIT[352:, 352:]] * 3, tone()), extractor) is None


def motion(frames, **settings):
    return extract(encode_clip(frames, tone()), "motion", **settings)


def test_motion_is_in_face_widths_a_second():
    speed = 2 * 10 / 95
    assert motion(moving(HEAD_AND_BODY, 3, 2)).values == pytest.approx(np.full((2, 2), speed), 0.2)


def test_the_body_is_measured_apart_from_the_face():
    frames = [np.vstack([HEAD_AND_BODY[:130], body]) for body in moving(HEAD_AND_BODY[130:], 3, 2)]
    face, body = motion(frames).values.mean(axis=0)
    assert body > 8 * face


def test_motion_is_averaged_over_everyone_in_view():
    alone = moving(HEAD_AND_BODY, 3, 2)
    beside_a_still_one = [np.hstack([frame, HEAD_AND_BODY]) for frame in alone]
    assert motion(beside_a_still_one).values == pytest.approx(motion(alone).values / 2, rel=0.2)


def test_a_face_that_hides_is_held_for_two_seconds():
    times = motion([HEAD_AND_BODY, *[np.zeros_like(HEAD_AND_BODY)] * 40]).times
    assert 2 <= times[-1] < 2.7
