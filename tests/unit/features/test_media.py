"""Sound and video as recorders, cameras and phones write them."""

import io
import struct
from fractions import Fraction

import av
import numpy as np
import pytest
from scipy.io import wavfile

from paretofuse.errors import ContentError
from paretofuse.features import media
from paretofuse.features.extraction import extract_file
from paretofuse.testing.synthetic import encode_clip
from tests.support import sound_file, tone, write
from tests.unit.features.recordings import built, extract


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


def test_a_mirrored_video_is_shown_as_a_player_shows_it():
    shown = np.zeros((32, 48), np.uint8)
    shown[:16, :16] = 200
    clip = encode_clip([np.ascontiguousarray(shown[:, ::-1])] * 2, tone())
    plain, mirror = (struct.pack(">5i", a << 16, 0, 0, 0, 1 << 16) for a in (1, -1))
    before, track = clip.split(b"tkhd", 1)
    clip = before + b"tkhd" + track.replace(plain, mirror, 1)
    np.testing.assert_allclose(next(media.timed_frames(io.BytesIO(clip), None))[1], shown, atol=8)


class Pipe:
    """A muxer cannot seek back in it to state the length."""

    def __init__(self):
        self.held = io.BytesIO()
        self.write, self.getvalue = self.held.write, self.held.getvalue


def video(container, codec, pixel_shape=1, file=None):
    """50 frames at 25 a second, each four times as bright as its number."""
    with av.open(file := file or io.BytesIO(), "w", format=container) as output:
        stream = output.add_stream(codec, 25, width=64, height=48, pix_fmt="yuv420p")
        stream.codec_context.sample_aspect_ratio = Fraction(pixel_shape)
        for number in range(50):
            image = np.full((48, 64), 4 * number, np.uint8)
            image[:8, number : number + 8] = 255
            output.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="gray")))
        output.mux(stream.encode(None))
    return file.getvalue()


def frames_of(data, rate=None):
    return zip(*media.timed_frames(io.BytesIO(data), rate), strict=True)


@pytest.mark.parametrize("rate", [None, 25])
def test_h264_in_avi_keeps_every_frame_at_its_own_time(rate):
    times, images = frames_of(video("avi", "libx264"), rate)
    assert times == pytest.approx(np.arange(50) / 25)
    assert np.median(images, axis=(1, 2)) == pytest.approx(4 * np.arange(50), abs=2)


def test_recordings_that_were_joined_end_to_end_keep_every_frame():
    times, _ = frames_of(2 * video("mpegts", "libx264"))
    assert times == pytest.approx(np.arange(100) / 25)


@pytest.mark.parametrize("container", ["mp4", "matroska"])
def test_anamorphic_video_gets_square_pixels(container):
    data = video(container, "libx264", Fraction(3, 2))
    (last,) = media.read_frames(io.BytesIO(data), lambda total: [total - 1], "rgb24")
    assert (next(media.timed_frames(io.BytesIO(data), None))[1].shape, last.shape) == (
        (48, 96),
        (48, 96, 3),
    )


HISS = np.random.default_rng(0).uniform(-0.3, 0.3, 32_000)
SOUND_FORMATS = [
    *[(container, "pcm_s16le") for container in ("wav", "w64", "caf", "matroska", "asf", "avi")],
    *[
        ("aiff", "pcm_s16be"),
        ("au", "pcm_s16be"),
        ("mp3", "mp3"),
        ("ogg", "libopus"),
        ("flv", "aac"),
    ],
    ("wv", "wavpack"),
]


@pytest.mark.parametrize(("container", "codec"), SOUND_FORMATS)
def test_a_partly_copied_sound_is_refused(container, codec):
    data = sound_file(HISS, 16_000, container, codec)
    assert len(media.read_sound(io.BytesIO(data), 16_000)) >= len(HISS)
    for share in 0.6, 0.96:
        with pytest.raises(ContentError, match=r"breaks off after .* Copy it again"):
            media.read_sound(io.BytesIO(data[: int(share * len(data))]), 16_000)


@pytest.mark.parametrize("container", ["avi", "matroska", "asf"])
def test_a_partly_copied_video_is_refused_and_a_streamed_one_is_read(container):
    data = video(container, "mpeg4")
    with pytest.raises(ContentError, match="breaks off"):
        media.expect_track(io.BytesIO(data[: len(data) * 3 // 4]), "video")
    times, _ = frames_of(video(container, "mpeg4", file=Pipe()))
    assert len(times) == 50


@pytest.mark.parametrize("placeholder", [0, 0x7FFF_F000, 0x8000_0000, 0xFFFF_FFFF])
def test_a_streamed_wav_states_no_length_and_is_read(placeholder):
    head, samples = sound_file(HISS).split(b"data", 1)
    data = head + b"data" + struct.pack("<I", placeholder) + samples[4:]
    np.testing.assert_array_equal(media.read_sound(io.BytesIO(data), 16_000), np.float32(HISS))


APE_ITEM = (
    struct.pack("<2I", 5000, 2) + b"Cover Art (Front)\0" + np.random.default_rng(0).bytes(5000)
)


@pytest.mark.parametrize(
    "trailer",
    [
        bytes(40_000),
        b"\xff" * 999,
        b"LYRICSBEGINLYR00900" + b"la " * 300 + b"000919LYRICS200TAG" + bytes(125),
        APE_ITEM + b"APETAGEX" + struct.pack("<4I", 2000, len(APE_ITEM) + 32, 1, 0) + bytes(8),
    ],
    ids=["zeros", "ones", "lyrics3", "ape"],
)
def test_what_trails_an_mp3_changes_nothing(trailer):
    data = sound_file(HISS, 16_000, "mp3", "mp3")
    plain, padded = (media.read_sound(io.BytesIO(each), 16_000) for each in (data, data + trailer))
    np.testing.assert_array_equal(padded, plain)


def test_channels_of_opposite_polarity_keep_their_sound():
    sound = np.r_[np.zeros(4000), tone(1)]
    data = sound_file([sound, -0.8 * sound])
    np.testing.assert_allclose(media.read_sound(io.BytesIO(data), 16_000), 0.9 * sound, atol=1e-6)
    unrelated = np.float32([sound, HISS[: len(sound)]])
    mean = media.read_sound(io.BytesIO(sound_file(unrelated)), 16_000)
    np.testing.assert_array_equal(mean, unrelated.mean(axis=0))


@pytest.mark.parametrize(
    "name", ["a b", "take #2", "why?", "[1]*", "50%20", "été", "a::b", "a@0-1"]
)
def test_a_files_name_changes_nothing(tmp_path, name):
    path = write(tmp_path / name / f"{name}.wav", data := sound_file(tone()))
    found = extract_file(built("modulation")[1], str(path))
    np.testing.assert_equal(found, extract(data, "modulation"))
