"""Sound and video as recorders, cameras and phones write them."""

import io
import struct
from fractions import Fraction

import av
import numpy as np
import pytest
from scipy.io import wavfile

from paretofuse.corpus.synthetic import encode_clip
from paretofuse.features import media
from paretofuse.features.datasets import extract_file
from tests.features.recordings import built, extract
from tests.support import sound_file, tone, write


@pytest.mark.parametrize("n_channels", [1, 2, 3, 6, 8, 16, 32])
@pytest.mark.parametrize("rate", [8000, 11_025, 44_100, 192_000])
def test_sound_is_the_mean_of_its_channels_at_any_rate(rate, n_channels):
    gains = np.arange(1, n_channels + 1) / n_channels
    wavfile.write(file := io.BytesIO(), rate, np.int16(32768 * np.outer(tone(1, rate), gains)))
    sound = media.read_sound(file, 16_000)
    np.testing.assert_allclose(sound[99:-99], gains.mean() * tone(1)[99:-99], atol=5e-3)


def fading_in(times):
    """A video whose brightness is 100 times its time, with frames at these times."""
    with av.open(file := io.BytesIO(), "w", format="matroska") as output:
        stream = output.add_stream("ffv1", width=16, height=16, pix_fmt="gray")
        stream.codec_context.time_base = Fraction(1, 1000)
        for time in times:
            image = np.full((16, 16), round(100 * time), np.uint8)
            frame = av.VideoFrame.from_ndarray(image, format="gray")
            frame.pts, frame.time_base = round(1000 * time), Fraction(1, 1000)
            output.mux(stream.encode(frame))
        output.mux(stream.encode(None))
    return file


@pytest.mark.parametrize(
    "times",
    [np.arange(0, 2, 1 / rate) for rate in (10, 29.97, 240)] + [np.linspace(0, 1.39, 60) ** 2],
    ids=["10", "29.97", "240", "variable"],
)
def test_frames_keep_their_true_times_at_any_frame_rate(times):
    stamps, images = zip(*media.timed_frames(fading_in(times), rate=5), strict=True)
    assert stamps == pytest.approx(np.arange(10) / 5, abs=0.07)
    assert np.mean(images, axis=(1, 2)) / 100 == pytest.approx(stamps, abs=0.01)


@pytest.mark.parametrize(("turns", "cos", "sin"), [(1, 0, 1), (2, -1, 0), (3, 0, -1)])
def test_a_phones_video_stands_upright_whichever_way_it_was_held(turns, cos, sin):
    def matrix(cos, sin):
        return struct.pack(">9i", cos << 16, sin << 16, 0, -sin << 16, cos << 16, 0, 0, 0, 1 << 30)

    upright = np.zeros((48, 32), np.uint8)
    upright[:16, :16] = 200
    clip = encode_clip([np.ascontiguousarray(np.rot90(upright, turns))] * 2, tone())
    before, track = clip.split(b"tkhd", 1)
    clip = before + b"tkhd" + track.replace(matrix(1, 0), matrix(cos, sin), 1)
    _, image = next(media.timed_frames(io.BytesIO(clip), None))
    np.testing.assert_allclose(image, upright, atol=8)


@pytest.mark.parametrize(
    "name", ["a b", "take #2", "why?", "[1]*", "50%20", "été", "a::b", "a@0-1"]
)
def test_a_files_name_changes_nothing(tmp_path, name):
    path = write(tmp_path / name / f"{name}.wav", data := sound_file(tone()))
    found = extract_file(built("modulation")[1], str(path))
    np.testing.assert_equal(found, extract(data, "modulation"))
