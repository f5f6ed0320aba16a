import io

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from paretofuse.errors import InputError
from paretofuse.features.base import Features
from paretofuse.features.datasets import durations, on_clock, stack
from paretofuse.values.frames import frame_times
from tests.unit.features.recordings import edf_file, extract, face_clip


def aligned(streams, seconds, rate):
    """Each stream is a pair of times and values, or None."""
    clips = [s and Features(np.float32(s[1])[:, None], ["x"], np.array(s[0])) for s in streams]
    return on_clock(stack(clips, streams), frame_times(seconds, rate), rate)


@given(st.sampled_from([2, 7, 29.97, 50, 100, 333]), st.sampled_from([5, 50]))
def test_a_stream_at_any_pace_tells_the_clocks_time(pace, rate):
    steps = (np.arange(int(4 * pace)) + 0.5) / pace
    frames = aligned([(steps, steps)], [4], rate)
    inside = (frames.times > 0.5) & (frames.times < 3.5)
    assert frames.present[inside].all()
    assert frames.values[inside, 0] == pytest.approx(
        frames.times[inside], abs=0.5 / max(pace, rate)
    )


def test_a_quick_stream_is_averaged_and_not_sampled():
    frames = aligned([(np.arange(100) / 100, np.arange(100) % 2)], [1], 10)
    assert frames.values[:, 0].tolist() == [0.5] * 10


def test_gaps_and_missing_streams_are_absent_and_nothing_crosses_them():
    steps = np.r_[np.arange(10), np.arange(30, 40)] / 10
    frames = aligned([None, (steps, steps > 2)], [1, 4], 5)
    assert "".join(map(str, frames.present.astype(int))) == "00000" + "11111100000000111111"
    assert frames.values[frames.present, 0].tolist() == [0] * 6 + [1] * 6


def test_dates_in_place_of_times_are_refused():
    stream = Features(np.zeros((1, 1)), ["x"], np.array([1.7e9]))
    with pytest.raises(InputError, match="19676 days"):
        durations([stack([stream], [""])])


def delayed(seconds, after=-1.0):
    """Two seconds of video, and 0.6 s of sound whose part after some time comes late."""
    late = io.BytesIO()
    with av.open(io.BytesIO(face_clip(20, 0))) as clip, av.open(late, "w", "matroska") as output:
        copies = {stream: output.add_stream_from_template(stream) for stream in clip.streams}
        for packet in filter(lambda packet: packet.size, clip.demux()):
            if packet.stream.type == "audio" and packet.pts * packet.time_base > after:
                packet.pts = packet.dts = packet.pts + int(seconds / packet.time_base)
            packet.stream = copies[packet.stream]
            output.mux(packet)
    return late.getvalue()


def test_sound_that_starts_late_keeps_its_place():
    clip = delayed(1)
    assert extract(clip, "modulation").times[0] == pytest.approx(1.1, abs=0.07)
    assert extract(clip, "motion").times[0] == pytest.approx(0.05)
    assert extract(clip, "duration").values == pytest.approx([2])


def test_sound_after_a_dropout_keeps_its_place():
    ends = [extract(delayed(lost, after=0.3), "modulation").times[-1] for lost in (0, 1)]
    assert ends[1] - ends[0] == pytest.approx(1, abs=0.021)
    with pytest.raises(InputError, match="its sound jumps from 0 to 9000 s"):
        extract(delayed(9000, after=0.3), "modulation")


def test_a_biosignals_duration():
    assert extract(edf_file(ECG=np.arange(750.0)), "duration", of="biosignal").values == [3]
