"""Synthetic cricket songs, written as wav files.

A species has its own pulse length, pulse distance, chirp and pulse shape. Each animal departs from
them a little, so neighbouring species overlap in any one feature.
"""

import io
from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.io import wavfile

from paretofuse.store import files
from paretofuse.values import Floats

RATE = 22_050


@dataclass(frozen=True)
class Cricket:
    """The traits of one animal's song."""

    distance: float  # seconds from one pulse's start to the next
    duty: float  # the share of that time which a pulse fills
    attack: float  # the share of a pulse that lies before its peak
    chirp: int  # pulses between two pauses
    pause: float  # in distances
    pitch: float  # Hz

    @classmethod
    def species(cls, rng: Generator) -> Self:
        """Draw the typical traits of a new species."""
        return cls(
            distance=0.02 * 3 ** rng.random(),
            duty=rng.uniform(0.35, 0.7),
            attack=rng.uniform(0.2, 0.8),
            chirp=int(rng.integers(3, 9)),
            pause=rng.uniform(1, 3),
            pitch=rng.uniform(3500, 6000),
        )

    def relative(self, rng: Generator, spread: float) -> Self:
        """Draw another animal of this species, whose traits differ by about the share `spread`."""
        distance, duty, attack, pause = np.exp(rng.normal(0, spread, 4))
        return type(self)(
            self.distance * distance,
            min(self.duty * duty, 0.8),
            min(self.attack * attack, 0.9),
            self.chirp,
            self.pause * pause,
            self.pitch,
        )

    def sing(self, rng: Generator, seconds: float) -> tuple[Floats, Floats]:
        """Return a song, and the (pulses, 2) times at which its pulses start and end."""
        time = np.arange(round(seconds * RATE)) / RATE
        number = np.arange(1, int(seconds / self.distance))
        gaps = self.distance * (1 + self.pause * (number % self.chirp == 0))
        starts = np.cumsum(gaps * rng.normal(1, 0.03, len(gaps)))
        ends = starts + self.distance * self.duty * rng.normal(1, 0.03, len(gaps))
        pulses = np.column_stack([starts, ends])[ends < seconds]
        envelope = np.zeros_like(time)
        for start, end in pulses:
            within = slice(round(start * RATE), round(end * RATE))
            corners = [start, start + self.attack * (end - start), end]
            envelope[within] = np.interp(time[within], corners, [0.4, 1, 0.4]) * rng.uniform(0.8, 1)
        sound = envelope * np.sin(2 * np.pi * self.pitch * time) + rng.normal(0, 0.03, len(time))
        return rng.uniform(0.1, 0.7) * sound, pulses


def write_crickets(
    folder: str,
    species: int = 28,
    animals: int = 5,
    songs: int = 1,
    seconds: float = 2,
    spread: float = 0.1,
    seed: int = 0,
) -> None:
    """Write a synthetic corpus: wav files of songs, and a manifest.csv that lists them.

    A song does not depend on how many others are written.

    Parameters
    ----------
    folder : str
        The path or URL to write to.
    species, animals, songs : int
        The numbers of species, of animals in each, and of songs by each animal.
    seconds : float
        The length of a song.
    spread : float
        The share by which an animal's traits differ from those of its species.
    seed : int
        The seed of every random draw.
    """
    folder, rows = files.locate(folder), []
    for kind, animal, song in product(
        range(1, species + 1), range(1, animals + 1), range(1, songs + 1)
    ):
        cricket = Cricket.species(np.random.default_rng([seed, kind]))
        cricket = cricket.relative(np.random.default_rng([seed, kind, animal]), spread)
        sound, _ = cricket.sing(np.random.default_rng([seed, kind, animal, song]), seconds)
        row = {"animal": f"species{kind:02d}-{animal}", "species": f"species{kind:02d}"}
        name = f"{row['animal']}-{song}"
        wav = io.BytesIO()
        wavfile.write(wav, RATE, (sound * 32767).astype(np.int16))
        files.write(f"{folder}/wav/{name}.wav", wav.getvalue())
        rows.append({"id": name, "file": f"wav/{name}.wav"} | row)
    files.write(f"{folder}/manifest.csv", pd.DataFrame(rows).to_csv(index=False).encode())
