"""Repeat a recording and its Audacity labels for an hour, without encoding anything again.

./run python benchmarks/long_recording.py actor01.mp4 hour.mp4
"""

import sys
from math import ceil
from pathlib import Path

import av

from paretofuse.corpus.annotations import read_annotations

SECONDS = 3600


def main(source, target):
    marks = read_annotations(source.with_suffix(".txt").read_bytes())
    with av.open(source) as clip, av.open(target, "w") as hour:
        copies = {stream: hour.add_stream_from_template(stream) for stream in clip.streams}
        packets = [
            (p.stream, bytes(p), p.pts, p.dts, p.is_keyframe) for p in clip.demux() if p.size
        ]
        period = ceil(clip.duration / av.time_base + 0.2)
        starts = range(0, SECONDS, period)
        for start in starts:
            for stream, data, pts, dts, is_keyframe in packets:
                packet, shift = av.Packet(data), int(start / stream.time_base)
                packet.stream, packet.time_base = copies[stream], stream.time_base
                packet.pts, packet.dts, packet.is_keyframe = pts + shift, dts + shift, is_keyframe
                hour.mux(packet)
    rows = (f"{at + m.start:.3f}\t{at + m.end:.3f}\t{m.label}\n" for at in starts for m in marks)
    target.with_suffix(".txt").write_text("".join(rows))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
