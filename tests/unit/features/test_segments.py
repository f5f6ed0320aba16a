import io

import av
import numpy as np
import pandas as pd
import pytest

from paretofuse.corpus import segments
from paretofuse.corpus.manifest import read_manifest
from paretofuse.corpus.segments import Segment, Span
from paretofuse.errors import InputError
from paretofuse.features import media, shards
from paretofuse.features.base import ClipExtractor
from paretofuse.features.extraction import extract_file, inspect_file, opened
from paretofuse.features.tables.joined import Table
from paretofuse.store import digests
from paretofuse.store.artifacts import Store
from tests.support import sound_file, write
from tests.unit.features.recordings import built, edf_file, extract, heartbeats

RATE = 16_000
TIME = np.arange(40 * RATE) / RATE
SWEEP = 0.4 * np.sin(2 * np.pi * (100 + 10 * TIME) * TIME)
MARKERS = "time,x_0,y_0,x_1,y_1\n" + "".join(f"{n / 10},0,0,{n},{n % 3}\n" for n in range(100))


def segment(tmp_path, data, *times):
    return Segment.of(str(write(tmp_path / "long", data)), Span(*times))


def counting_video(container, codec):
    """200 frames at 10 a second, each as bright as its number."""
    with av.open(file := io.BytesIO(), "w", format=container) as output:
        stream = output.add_stream(codec, rate=10, width=32, height=32)
        stream.codec_context.gop_size, stream.codec_context.max_b_frames = 25, 2
        stream.codec_context.qmax = 2
        for number in range(200):
            image = av.VideoFrame.from_ndarray(np.full((32, 32), number, np.uint8), format="gray")
            output.mux(stream.encode(image))
        output.mux(stream.encode(None))
    return file.getvalue()


@pytest.fixture
def decoded_frames(monkeypatch):
    seen, frames = [], media._frames
    monkeypatch.setattr(media, "_frames", lambda s: (seen.append(f) or f for f in frames(s)))
    return seen


TIMES = pd.to_timedelta([0, 61.5, 0], unit="s"), pd.to_timedelta([61.5, None, None], unit="s")
AUDFORMAT = pd.DataFrame({"file": ["a", "a", "b"], "start": TIMES[0], "end": TIMES[1]})


@pytest.mark.parametrize(
    "data",
    [
        AUDFORMAT.to_csv(index=False),
        AUDFORMAT.set_index(["file", "start", "end"]).to_parquet(),
        "file,start,end\na,0,61.5\na,61.50,NaT\nb,,\n",
        "File;Start;End\na;0:00;1:01,5\na;61,5;\nb;0;\n",
    ],
    ids=["timedeltas", "parquet", "seconds", "clock"],
)
def test_a_segment_is_the_same_however_its_times_are_spelled(tmp_path, data):
    manifest = read_manifest(str(write(tmp_path / "m", data)), [], ["file"])
    assert manifest.ids == ["a@0-61.5", "a@61.5-", "b"]
    known = {str(tmp_path / name): name * 3 for name in "ab"}
    found = [segments.clip_digest(clip, known) for clip in manifest.clips("file")]
    assert found == ["aaa@0-61.5", "aaa@61.5-", "bbb"]
    assert segments.overlapping(found, ["aaa@61.5-70", "bbb@3-4"]) == {"aaa@61.5-", "bbb"}


@pytest.mark.parametrize(
    ("times", "message"), [("2,2", "line 2: its segment"), ("noon,2", "'noon' is not a number")]
)
def test_times_that_mark_no_segment_are_named(tmp_path, times, message):
    with pytest.raises(InputError, match=message):
        read_manifest(str(write(tmp_path / "m", f"file,start,end\na,{times}\n")), [], ["file"])


@pytest.mark.parametrize(
    ("container", "codec"),
    [("wav", "pcm_s16le"), ("flac", "flac"), ("mp3", "mp3"), ("mp4", "aac"), ("adts", "aac")],
)
def test_a_segments_sound_is_that_part_of_the_whole_and_little_else_is_decoded(
    tmp_path, decoded_frames, container, codec
):
    data = sound_file(SWEEP, RATE, container, codec)
    whole = media.read_sound(io.BytesIO(data), RATE)
    for start, end in (0, 1), (0.2, 1.7), (31.25, 33), (38.5, np.inf):
        decoded_frames.clear()
        with opened(segment(tmp_path, data, start, end)) as file:
            sound = media.read_sound(file, RATE)
        np.testing.assert_allclose(sound, whole[Span(start, end).at(RATE)], atol=5e-3)
        assert sum(frame.samples for frame in decoded_frames) < 4 * RATE


@pytest.mark.parametrize(
    ("container", "codec"),
    [("mp4", "mpeg4"), ("matroska", "mpeg4"), ("avi", "mpeg4"), ("mpegts", "mpeg2video")],
)
def test_a_segments_frames_are_that_part_of_the_whole(tmp_path, decoded_frames, container, codec):
    data = counting_video(container, codec)
    whole = list(media.timed_frames(io.BytesIO(data), None))
    own = [(time - 15.25, image) for time, image in whole if 15.25 <= time < 16.25]
    decoded_frames.clear()
    with opened(segment(tmp_path, data, 15.25, 16.25)) as file:
        times, images = zip(*media.timed_frames(file, None), strict=True)
        assert len(decoded_frames) < 60
        (last,) = media.read_frames(file, lambda total: [total - 1])
    assert times == pytest.approx([time for time, _ in own])
    np.testing.assert_array_equal([*images, last], [image for _, image in [*own, own[-1]]])


@pytest.mark.parametrize("name", ["opensmile", "acoustic", "modulation", "pulses", "duration"])
def test_a_segment_of_sound_gives_what_the_cut_file_gives(tmp_path, name):
    song = SWEEP * (np.sin(2 * np.pi * 9 * TIME) > 0)
    found = extract_file(built(name)[1], segment(tmp_path, sound_file(song), 20, 21.5))
    np.testing.assert_equal(found, extract(sound_file(song[20 * RATE : 344_000]), name))
    assert found is not None


def test_a_length_that_is_guessed_from_the_bit_rate_does_not_refuse_a_late_segment(tmp_path, rng):
    noise = rng.uniform(-0.5, 0.5, 5 * RATE)
    data = sound_file(np.r_[noise, np.zeros(30 * RATE)], RATE, "adts", "aac")
    assert media.stated_seconds(io.BytesIO(data)) < 30
    with opened(segment(tmp_path, data, 32, 33)) as file:
        assert len(media.read_sound(file, RATE)) == RATE


def test_a_segment_of_a_signal_has_its_own_heart_rate(tmp_path):
    data = edf_file(ECG=np.r_[heartbeats(60, 10)[0], heartbeats(120, 10)[0]])
    extractor = built("biosignal", signal="ecg")[1]
    for start, expected in (0, 60), (10, 120):
        values, names, _ = extract_file(extractor, segment(tmp_path, data, start, start + 10))
        assert values[names.index("ecg_beats_per_minute")] == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize(
    ("text", "settings"),
    [
        (MARKERS, {}),
        (MARKERS.replace("time", "moment"), {"frame_rate": 10}),
        (
            MARKERS.partition("\n")[2],
            {"frame_rate": 10, "layout": "interleaved", "dimensions": 2, "skip_columns": 1},
        ),
    ],
    ids=["time", "rate", "no header"],
)
def test_a_segment_of_markers_takes_its_own_rows(tmp_path, text, settings):
    extractor = built("markers", origin=0, **settings)[1]
    assert extract_file(extractor, segment(tmp_path, text, 2, 3)).values[1] == 24.5


@pytest.mark.parametrize(
    ("name", "data", "times", "message"),
    [
        ("acoustic", sound_file(SWEEP[:RATE]), (1.5, 2), "ends at 1 s.*cut already"),
        ("acoustic", sound_file(SWEEP[:RATE]), (0, 900), "ends at 1 s.*in seconds"),
        ("markers", MARKERS, (10, 11), "ends at 9.9 s"),
        ("markers", MARKERS.replace("time", "moment"), (1, 2), "set `frame_rate`"),
    ],
    ids=["late", "milliseconds", "late markers", "no times"],
)
def test_a_segment_that_cannot_be_placed_is_named_at_once(tmp_path, name, data, times, message):
    with pytest.raises(InputError, match=f"long@{times[0]}-{times[1]}: .*{message}"):
        inspect_file(built(name)[1], segment(tmp_path, data, *times))


def test_an_extractor_that_knows_no_segments_is_not_handed_the_whole_file(tmp_path):
    class Plain(ClipExtractor):
        def extract(self, file):
            return file.read()

    with pytest.raises(InputError, match="reads whole files only"):
        extract_file(Plain(), segment(tmp_path, "abc", 0, 1))


def test_a_files_segments_share_one_hash_and_one_parse(tmp_path, monkeypatch):
    clips = [segment(tmp_path, MARKERS, n, n + 1) for n in range(9)]
    known = {clips[0].url: digests.of_bytes(MARKERS.encode())}
    calls = []
    for owner, name in (digests, "of_file"), (pd, "read_csv"):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *a, f=real, **k: calls.append(f) or f(*a, **k))
    urls = {segments.clip_digest(clip, known): clip for clip in clips}
    store = Store(str(tmp_path / "store"))
    assert not shards.extract_shard(
        store, "a" * 64, "markers", built("markers")[0].arguments(), {}, urls, {}
    )
    assert shards.index(store, "a" * 64).keys() == urls.keys()
    assert len(calls) == 2


def test_a_table_of_files_and_times_joins_segments_and_whole_files_alike():
    data = b"file,start,end,a\nx\\1.wav,0,1.5,1\nx\\1.wav,1.5,3,2\ny.wav,0,7.25,3\n"
    dataset = Table().read(data, ["x/1.wav@1.5-3", "y.wav", "x/1.wav@0-1.5"], [], False)
    assert dataset.values.tolist() == [[2], [3], [1]]
