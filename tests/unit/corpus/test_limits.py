"""Readers refuse a file that is over a limit, however it hides its size."""

import io
from pathlib import Path

import av
import numpy as np
import pytest
from scipy.io import wavfile

from paretofuse.corpus import limits
from paretofuse.corpus.segments import Segment, Span
from paretofuse.errors import ContentError, InputError
from paretofuse.features import media
from paretofuse.features.extraction import inspect_file, opened
from paretofuse.features.tables.per_clip import Markers


def two_days_of_sound(path):
    wavfile.write(path, 1, np.zeros(2 * 86_400, np.int16))


def sparse_file(path):
    with path.open("wb") as file:
        file.truncate(5 * 10**9)


def test_a_clips_table_that_is_too_large_is_not_read(tmp_path):
    sparse_file(tmp_path / "markers")
    with pytest.raises(InputError, match=f"limit of {limits.TABLE_MEGABYTES}"):
        inspect_file(Markers(None), str(tmp_path / "markers"))


def test_the_limit_is_on_the_clip_so_a_segment_of_a_longer_file_is_read(tmp_path):
    two_days_of_sound(tmp_path / "long")
    with opened(Segment.of(str(tmp_path / "long"), Span(150_000, 150_100))) as file:
        assert len(media.read_sound(file, 10)) == 1000


def test_a_header_that_hides_the_length_does_not_get_round_the_limit():
    with av.open(file := io.BytesIO(), "w", format="matroska", options={"live": "1"}) as output:
        stream = output.add_stream("pcm_s16le", rate=8000, layout="mono")
        for seconds in range(0, 2 * 86_400, 500):  # dropouts, which would be filled with silence
            frame = av.AudioFrame.from_ndarray(np.zeros((1, 80), np.int16), "s16", "mono")
            frame.sample_rate, frame.pts = 8000, 8000 * seconds
            output.mux(stream.encode(frame))
    assert media.stated_seconds(file) < 60
    with pytest.raises(ContentError, match="limit of 24 hours"):
        media.read_sound(file, 10)
    with pytest.raises(ContentError, match="limit of 24 hours"):
        list(media.sound_blocks(file, 10, 10_000, 0))


def test_frames_that_grow_midway_are_refused():
    def stream_of_size(width):
        with av.open(file := io.BytesIO(), "w", format="mjpeg") as output:
            stream = output.add_stream("mjpeg", width=width, height=16, pix_fmt="yuvj420p")
            for _ in range(30):
                output.mux(stream.encode(av.VideoFrame(width, 16, "yuvj420p")))
        return file.getvalue()

    frames = media.timed_frames(io.BytesIO(stream_of_size(16) + stream_of_size(9000)), None)
    assert next(frames)[1].shape == (16, 16)
    with pytest.raises(ContentError, match="pixels a side"):
        list(frames)


def test_the_manual_states_every_limit():
    page = (Path(__file__).parents[3] / "docs" / "limits.md").read_text(encoding="utf-8")
    stated = [each for each in vars(limits).values() if isinstance(each, limits.Limit)]
    assert [limit for limit in stated if f"| {limit} |" not in page] == []
