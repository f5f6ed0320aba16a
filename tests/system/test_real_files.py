"""Readers and extractors on real recordings, and on files that other programs wrote."""

import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import signal

from paretofuse.audit.audio import matching_pairs
from paretofuse.corpus.annotations import read_annotations
from paretofuse.features import media
from paretofuse.features.tables.joined import Table
from tests.support import say
from tests.unit.audit.test_measures import signatures_of
from tests.unit.features.test_other_programs import extract, named
from tests.unit.features.test_pulses import DETECTOR


def test_takes_of_one_sentence_by_one_speaker_are_not_the_same_sound(corpora):
    signatures = signatures_of(corpora.glob("emodb/wav/1[13]*.wav"))
    assert list(matching_pairs([*signatures, signatures[3]])) == [(3, len(signatures))]


def test_real_exports_are_read_whole(corpora):
    for path in corpora.glob("formats/audacity/*"):
        expected = sorted(np.loadtxt(path, usecols=(0, 1)).tolist())
        np.testing.assert_allclose(
            [each[:2] for each in read_annotations(path.read_bytes())], expected
        )
    data = (corpora / "formats/elan/video.eaf").read_bytes()
    found = read_annotations(data)
    assert len(found) == data.count(b"<ANNOTATION>")
    assert (0, 7.45, "AU10", "AU10", "") in found


@pytest.mark.parametrize("name", ["OpenFace_Test.csv", "video2.csv"])
def test_real_openface_files_give_what_pandas_computes(corpora, name):
    path = corpora / "formats" / "openface" / name
    rows = pd.read_csv(path, skipinitialspace=True).query("success == 1 and confidence >= 0.75")
    markers = named(path.read_text(), "markers", origin=30, dimensions=3)
    assert markers["z_8_mean"] == pytest.approx((rows["Z_8"] - rows["Z_30"]).mean(), rel=1e-4)
    units = named(path.read_text(), "action-units")
    assert units["au17_r_std"] == pytest.approx(rows["AU17_r"].std(ddof=0), rel=1e-4)


def test_real_opensmile_files_give_every_feature(corpora):
    folder = corpora / "formats" / "opensmile"
    functionals, descriptors, arff = (path.read_bytes() for path in sorted(folder.iterdir()))
    assert len(extract(functionals, "clip-table").names) == functionals.count(b"_sma")
    assert extract(descriptors, "clip-sequence").values.shape == (45, 130)
    assert Table().read(arff, ["liveturn_0"], [], False).values.shape == (1, 988)


@pytest.mark.parametrize("recording", ["XC859446", "XC894246", "XC910555"])
def test_real_songs_pulse_at_the_period_of_their_envelope(corpora, recording):
    with next(corpora.glob(f"insect-songs/{recording}*")).open("rb") as file:
        rate = media.native_rate(file)
        sound = media.read_sound(file, rate)
    _, starts, _ = DETECTOR.detect(sound, rate)
    # An independent measure, which knows no threshold: the first peak of the autocorrelation.
    level = signal.resample_poly(np.abs(sound), 2000, rate)
    likeness = signal.correlate(level - level.mean(), level - level.mean())[len(level) - 1 :]
    lags, _ = signal.find_peaks(likeness[:2000], prominence=0.1 * likeness[0])
    assert np.median(np.diff(starts)) / rate == pytest.approx(lags[0] / 2000, rel=0.1)


def test_real_emodb_gets_its_publishers_labels(corpora, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    known = pd.read_csv(corpora / "emodb/manifest.csv", dtype=str, index_col="id")
    say("init", corpora / "emodb/wav")
    rows = pd.read_csv("manifest.csv", dtype=str, index_col="id")
    assert rows[["speaker", "emotion"]].equals(known[["speaker", "emotion"]].sort_index())
    assert tomllib.loads(Path("experiment.toml").read_text())["name"] == "emodb"
