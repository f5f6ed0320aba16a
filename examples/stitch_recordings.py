"""Join each speaker's clips into one long recording, and mark where each emotion lies in it.

    python examples/stitch_recordings.py javanese-av/manifest.csv examples/javanese-stitched

The marks are in Audacity's format, and come from the clips' own labels.
"""

import sys
from pathlib import Path

import av
import numpy as np
import pandas as pd

from paretofuse.features import media

RATE, FRAME_RATE = 16_000, 30


def stitch(clips: pd.DataFrame, source: Path, recording: Path) -> str:
    """Write the recording, and return its marks."""
    marks, n_frames = "", 0
    with av.open(recording, "w") as container:
        video = container.add_stream("libx264", FRAME_RATE, {"preset": "veryfast", "crf": "18"})
        audio = container.add_stream("aac", RATE, layout="mono")
        for clip in clips.itertuples():
            with (source / clip.file).open("rb") as file:
                images = [image for _, image in media.timed_frames(file, None)]
                sound = media.read_sound(file, RATE)
            if not n_frames:
                video.cctx.height, video.cctx.width = images[0].shape
            for image in images:
                container.mux(video.encode(av.VideoFrame.from_ndarray(image, format="gray")))
            # The sound is cut or padded to the pictures, so that the two do not drift apart.
            start, end = n_frames, n_frames + len(images)
            length = end * RATE // FRAME_RATE - start * RATE // FRAME_RATE
            fitted = np.pad(sound, (0, length))[None, :length]
            samples = av.AudioFrame.from_ndarray(fitted, "fltp", "mono")
            samples.sample_rate = RATE
            container.mux(audio.encode(samples))
            marks += f"{start / FRAME_RATE:.6f}\t{end / FRAME_RATE:.6f}\t{clip.emotion}\n"
            n_frames = end
        container.mux([*audio.encode(None), *video.encode(None)])
    return marks


def main(manifest: Path, out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    rows = []
    for speaker, clips in pd.read_csv(manifest).sample(frac=1, random_state=0).groupby("speaker"):
        (out / f"{speaker}.txt").write_text(stitch(clips, manifest.parent, out / f"{speaker}.mp4"))
        rows.append([speaker, f"{speaker}.mp4", f"{speaker}.txt", speaker])
    table = pd.DataFrame(rows, columns=["id", "file", "marks", "speaker"])
    table.to_csv(out / "manifest.csv", index=False)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
