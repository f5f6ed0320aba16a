"""A synthetic audio-visual corpus, written as real media files.

Four emotions lie on two axes. The voice carries only arousal and the face only valence, so each
modality alone can reach about half, and fusion is needed for the rest.
"""

import io
from dataclasses import dataclass
from itertools import product

import av
import cv2
import numpy as np
import pandas as pd
from numpy.random import Generator

from paretofuse.errors import InputError
from paretofuse.store import files
from paretofuse.values import Floats

# (arousal, valence)
EMOTIONS = {"angry": (1, -1), "calm": (-1, 1), "happy": (1, 1), "sad": (-1, -1)}
SPEAKERS, TAKES = 6, 6
RATE, FRAME_RATE, FRAMES, SIDE = 16_000, 10, 10, 96

DESCRIPTION = (
    f"This demo is synthetic: {SPEAKERS * TAKES * len(EMOTIONS)} generated clips of {SPEAKERS} "
    "cartoon speakers.\nTheir voices tell aroused from calm, and their faces pleased from "
    "displeased,\nso only fusion can tell all four emotions apart."
)
EXPERIMENT = """\
# The demo's experiment. Its corpus is synthetic, so its scores say nothing about real speech.
name = "demo"
recipe = "paper"

[corpus]
manifest = "corpus/manifest.csv"
label = "emotion"
group = "speaker"

[modalities.audio]
extractor = "opensmile"
feature_set = "eGeMAPSv02"

[modalities.markers]
extractor = "markers"
column = "markers"
origin = 0  # the nose tip

[modalities.frames]
extractor = "frames"
size = 24
crop = "centre"  # cartoons have no face to detect

# A smaller budget than the default 60 x 30, to finish quickly.
[search]
population = 30
generations = 12

[learners.pareto-ensemble]
components = 12
hidden = [2, 17]
epochs = [10, 137]

[learners.cnn]
generations = 3
"""
TABLES_EXPERIMENT = """\
name = "tables"
recipe = "baseline"
corpus = { manifest = "manifest.csv", label = "emotion", group = "speaker" }
modalities.voice = { extractor = "table", path = "voice.csv" }
modalities.face = { extractor = "table", path = "face.csv" }
"""


@dataclass(frozen=True)
class Speaker:
    pitch: float
    loudness: float
    face_width: float
    resting_smile: float
    shade: int

    @classmethod
    def draw(cls, rng: Generator) -> "Speaker":
        return cls(
            pitch=rng.uniform(105, 210),
            loudness=rng.uniform(0.12, 0.25),
            face_width=rng.uniform(0.85, 1.1),
            resting_smile=rng.normal(0, 0.2),
            shade=int(rng.integers(140, 220)),
        )


def write_demo(folder: str) -> str:
    """Write the corpus and its experiment file, and return the file's path."""
    experiment = f"{folder}/demo.toml"
    present = files.names_in(files.locate(folder))
    if "demo.toml" not in present:  # if it is there, the user may have edited it
        if "corpus" in present:
            raise InputError(f"{folder} has a corpus of its own. Choose another --out.")
        files.write(files.locate(experiment), EXPERIMENT.encode())
    if "manifest.csv" not in files.names_in(files.locate(f"{folder}/corpus")):
        write_corpus(f"{folder}/corpus")
    return experiment


def write_tables(folder: str) -> str:
    """Write a tiny corpus with one feature per modality, and return its experiment file's path.

    It has no media and runs in about a second, so the docstrings' examples use it.
    """
    rows = pd.DataFrame(product("abcd", [*EMOTIONS] * TAKES), columns=["speaker", "emotion"])
    values = np.random.default_rng(0).normal([EMOTIONS[name] for name in rows["emotion"]], 0.5)
    voice, face = pd.DataFrame({"arousal": values[:, 0]}), pd.DataFrame({"valence": values[:, 1]})
    for name, table in ("manifest", rows), ("voice", voice), ("face", face):
        files.write(files.locate(f"{folder}/{name}.csv"), table.to_csv(index_label="id").encode())
    files.write(files.locate(f"{folder}/tables.toml"), TABLES_EXPERIMENT.encode())
    return f"{folder}/tables.toml"


def write_corpus(folder: str, speakers: int = SPEAKERS, takes: int = TAKES, seed: int = 0) -> None:
    """Write synthetic clips, their marker files and manifest.csv into a folder.

    Each speaker has `takes` clips of each emotion. No clip depends on how many there are.
    """
    folder, rows = files.locate(folder), []
    for number, take, (code, emotion) in product(
        range(speakers), range(takes), enumerate(EMOTIONS)
    ):
        speaker = Speaker.draw(np.random.default_rng([seed, number]))
        rng = np.random.default_rng([seed, number, take + 1, code])
        arousal, valence = EMOTIONS[emotion] + rng.normal(0, 0.35, 2)
        points = _face_points(speaker, valence, rng)
        name = f"s{number + 1}-{emotion}-{take + 1}"
        row = {"id": name, "file": f"video/{name}.mp4", "markers": f"markers/{name}.csv"}
        images = [_draw_face(speaker, frame, rng) for frame in points]
        files.write(f"{folder}/{row['file']}", encode_clip(images, _voice(speaker, arousal, rng)))
        files.write(f"{folder}/{row['markers']}", _marker_table(points, rng))
        rows.append(row | {"speaker": f"s{number + 1}", "emotion": emotion})
    files.write(f"{folder}/manifest.csv", pd.DataFrame(rows).to_csv(index=False).encode())


def encode_clip(images: list[np.ndarray], sound: Floats) -> bytes:
    """Grey images and mono sound as an mp4."""
    clip = io.BytesIO()
    with av.open(clip, "w", format="mp4") as container:
        video = container.add_stream("mpeg4", rate=FRAME_RATE)
        video.cctx.height, video.cctx.width = images[0].shape
        video.cctx.thread_count = 1
        audio = container.add_stream("aac", rate=RATE, layout="mono")
        for image in images:
            container.mux(video.encode(av.VideoFrame.from_ndarray(image, format="gray")))
        samples = av.AudioFrame.from_ndarray(sound[None].astype(np.float32), "fltp", "mono")
        samples.sample_rate = RATE
        container.mux([*audio.encode(samples), *audio.encode(None), *video.encode(None)])
    return clip.getvalue()


def _voice(speaker: Speaker, arousal: float, rng: Generator) -> Floats:
    """A buzz in syllables. Arousal makes it higher, louder, brighter and quicker."""
    time = np.arange(RATE * FRAMES // FRAME_RATE) / RATE
    melody = 1 + (0.06 + 0.03 * arousal) * np.sin(2 * np.pi * (2 * time + rng.random()))
    phase = 2 * np.pi * np.cumsum(speaker.pitch * 1.12**arousal * melody) / RATE
    harmonics = np.arange(1, 13)[:, None]
    buzz = (np.sin(harmonics * phase) / harmonics ** (1.4 - 0.3 * arousal)).sum(axis=0)
    syllables = np.sin(np.pi * ((4 + arousal) * time + rng.random())) ** 2
    noise = rng.normal(0, 0.004, len(time))
    return speaker.loudness * 1.25**arousal * syllables * buzz + noise


def _face_points(speaker: Speaker, valence: float, rng: Generator) -> Floats:
    """(frames, 12, 2): the nose, two eyes, two ends of each brow, five points along the mouth."""
    frames = []
    for smile in valence + speaker.resting_smile + rng.normal(0, 0.15, FRAMES):
        brows = [
            (side * x, -20 - lift * smile) for side in (-1, 1) for x, lift in ((6, 3), (20, 0))
        ]
        mouth = [(16 * x, 19 + 8 * smile * (0.5 - x * x)) for x in np.linspace(-1, 1, 5)]
        frames.append([(0, 0), (-13, -11), (13, -11), *brows, *mouth])
    head = SIDE / 2 + rng.normal(0, 1.5, 2) + rng.normal(0, 0.4, (FRAMES, 1, 2)).cumsum(axis=0)
    return np.array(frames) * (speaker.face_width, 1) + head


def _draw_face(speaker: Speaker, points: Floats, rng: Generator) -> np.ndarray:
    image = np.full((SIDE, SIDE), 70, np.uint8)
    pixels = points.round().astype(np.int32)
    nose, *eyes = (tuple(point) for point in pixels[:3].tolist())
    cv2.ellipse(image, nose, (int(34 * speaker.face_width), 42), 0, 0, 360, speaker.shade, -1)
    for centre, radius in zip([nose, *eyes], (2, 4, 4), strict=True):
        cv2.circle(image, centre, radius, 30, -1)
    cv2.polylines(image, [pixels[3:5], pixels[5:7], pixels[7:]], False, 30, 3, cv2.LINE_AA)
    return (image + rng.normal(0, 5, image.shape)).clip(0, 255).astype(np.uint8)


def _marker_table(points: Floats, rng: Generator) -> bytes:
    tracked = (points + rng.normal(0, 0.7, points.shape)).reshape(len(points), -1)
    columns = [f"{axis}_{point}" for point in range(points.shape[1]) for axis in "xy"]
    return pd.DataFrame(tracked.round(1), columns=columns).to_csv(index_label="frame").encode()
