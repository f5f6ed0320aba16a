import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, sparse

from paretofuse.fusion.fixed import Average
from paretofuse.targets.events.detection import Frames, detect, postprocess, tune
from paretofuse.targets.events.target import event_scores
from paretofuse.values import Profiles
from paretofuse.values.frames import Detector

LENGTHS = {"rate": 50, "smoothing": 15, "shortest_gap": 10, "shortest_event": 10}
TRUTH = (np.arange(2000) % 200 > 170).astype(int)
ONE_RECORDING = np.arange(2000) == 0


def frames(text):
    """A digit a frame, and a space between recordings."""
    recordings = text.split()
    broken = [place == 0 for each in recordings for place in range(len(each))]
    return np.array([*"".join(recordings)], int), np.array(broken)


def members(*scores, broken=ONE_RECORDING):
    return Frames(Average(), Profiles.of(np.stack([1 - np.array(scores), scores], -1)), broken)


def detector(threshold, **keys):
    return Detector(**LENGTHS, thresholds=np.array([threshold]), **keys)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("0110011000111", "0111111000111"),
        ("0110000101000", "0000000111000"),
        ("1110222", "1110222"),
        ("1110 0111", "1110 0111"),
        ("011 110", "000 000"),
    ],
)
def test_short_gaps_close_and_then_short_events_go(before, after):
    assert postprocess(*frames(before), 3, 3).tolist() == frames(after)[0].tolist()


@given(st.text("01", min_size=1), st.integers(1, 5), st.integers(1, 5))
def test_tidying_is_a_closing_and_then_an_opening(text, gap, event):
    labels, broken = frames(text)
    closed = ndimage.binary_closing(np.pad(labels, 10), np.ones(gap))
    assert (
        postprocess(labels, broken, gap, event)
        == ndimage.binary_opening(closed, np.ones(event))[10:-10]
    ).all()


def test_a_missing_stream_gets_no_weight_and_no_stream_is_no_event():
    audio, video = np.full((2, 2000), [[0.9], [0.2]])
    audio[500:1500] = video[1000:] = np.nan
    found = detect(detector(0.4, weights=np.array([0.25, 0.75])), members(audio, video))
    assert found.proba[0, 250::500, 1] == pytest.approx([0.375, 0.2, 0, 0.9], abs=1e-4)
    assert found.votes[0, 250::500].tolist() == [0, 0, 0, 1]


def test_smoothing_stays_within_a_recording():
    found = detect(detector(0.5), members([0] * 20 + [1] * 20, broken=np.arange(40) % 20 == 0))
    assert found.proba[0, :, 1].tolist() == [0] * 20 + [1] * 20


def test_a_tuned_threshold_finds_rare_events_that_one_half_misses(rng):
    timid = members(0.1 + 0.2 * TRUTH + rng.uniform(-0.1, 0.1, 2000))
    assert not detect(detector(0.5), timid).votes.any()
    tuned = tune(timid, TRUTH, "uar", threshold=None, weigh=True, **LENGTHS)
    found = detect(tuned, timid).votes[0]
    assert event_scores(TRUTH, found, ONE_RECORDING, 2)["f1"] == 1


def test_a_misleading_member_loses_its_weight_and_a_given_threshold_stays(rng):
    good, bad = 0.4 + 0.2 * TRUTH, np.repeat(rng.random(40), 50)
    tuned = tune(members(bad, good), TRUTH, "uar", threshold=0.5, weigh=True, **LENGTHS)
    assert tuned.weights[1] >= 0.9
    assert tuned.thresholds == [0.5]


def test_one_long_detection_finds_only_one_event():
    (truth, broken), (found, _) = frames("0110110 1100220"), frames("0111111 0010110")
    scores = event_scores(truth, found, broken, 3)
    assert [scores[key] for key in ("true", "detected", "matched")] == [4, 3, 1]
    assert [each["recall"] for each in scores["by_class"]] == [1 / 3, 0]


@given(st.lists(st.tuples(st.integers(0, 1), st.integers(0, 1)), min_size=1))
def test_the_matching_is_as_large_as_scipys(pairs):
    truth, found = np.array(pairs).T
    (true, n_true), (detected, n_detected) = ndimage.label(truth), ndimage.label(found)
    overlaps = np.zeros((n_true + 1, n_detected + 1))
    overlaps[true, detected] = truth & found
    expected = sparse.csgraph.maximum_bipartite_matching(sparse.csr_array(overlaps))
    scores = event_scores(truth, found, np.arange(len(truth)) == 0, 2)
    assert (scores["matched"], scores["detected"]) == ((expected >= 0).sum(), n_detected)
