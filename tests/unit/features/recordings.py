"""Recordings whose content is known."""

import io

import cv2
import edfio
import numpy as np
from skimage.data import astronaut

from paretofuse.features.catalog import EXTRACTORS
from paretofuse.features.extraction import InMemory, extract_file
from paretofuse.inputs.resolver import Resolver
from paretofuse.store.artifacts import Store
from paretofuse.testing.synthetic import encode_clip
from tests.support import tone

PORTRAIT = cv2.cvtColor(astronaut(), cv2.COLOR_RGB2GRAY)
HEAD_AND_BODY = PORTRAIT[40:280, 144:304]
SIGNAL_RATE = 250


def built(extractor, **settings):
    """The settings as a plan completes them, and their extractor."""
    parsed = EXTRACTORS.parse({"extractor": extractor, **settings})
    parsed = Resolver(Store.at(None), "experiment.toml").pinned(parsed)
    return parsed, parsed.build()


def extract(data, extractor, **settings):
    return extract_file(built(extractor, **settings)[1], InMemory("clip", data))


def moving(image, n_frames, speed):
    return [np.roll(image, speed * frame, axis=1) for frame in range(n_frames)]


def face_clip(n_frames, speed):
    """A face that moves right by `speed` pixels a frame, at 10 frames a second."""
    return encode_clip(moving(HEAD_AND_BODY, n_frames, speed), tone())


def clock(seconds):
    return np.arange(seconds * SIGNAL_RATE) / SIGNAL_RATE


def heartbeats(per_minute, seconds, jitter=0.0):
    """An ECG with tall T waves, drift and noise, and the times of its beats."""
    rng, time = np.random.default_rng(0), clock(seconds)
    beats = np.cumsum(60 / per_minute * rng.normal(1, jitter, 4 * seconds))
    beats = beats[beats < seconds - 0.4]
    since = time[:, None] - beats
    waves = np.exp(-((since / 0.015) ** 2)) + 0.5 * np.exp(-(((since - 0.22) / 0.06) ** 2))
    return waves.sum(axis=1) + 0.5 * np.sin(time) + rng.normal(0, 0.02, len(time)), beats


def edf_file(unit="uV", bdf=False, annotated=False, **channels):
    container, channel = (edfio.Bdf, edfio.BdfSignal) if bdf else (edfio.Edf, edfio.EdfSignal)
    signals = [
        channel(values, SIGNAL_RATE, label=label.replace("_", " "), physical_dimension=unit)
        for label, values in channels.items()
    ]
    container(signals, annotations=[] if annotated else None).write(file := io.BytesIO())
    return file.getvalue()
