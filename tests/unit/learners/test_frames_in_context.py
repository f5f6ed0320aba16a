"""What a learner is shown, and what it answers, when the samples are frames."""

import numpy as np

from paretofuse.learners.echo import EchoStateNetwork
from paretofuse.model.inference import examples
from paretofuse.values import Dataset, Framing, Reducer
from paretofuse.values.frames import frame_times


def shown(framing):
    """Recordings of five and two frames, of which the third is left out."""
    values, rows = np.arange(7.0)[:, None], np.array([0, 1, 3, 4, 5, 6])
    frames = Dataset(values, np.ones(7, bool), ["x"], times=frame_times([5, 2], rate=1))
    return examples([frames], [Reducer(np.zeros(1), np.ones(1), None)], None, framing, rows)[0]


def test_a_sequence_ends_at_a_gap_and_with_its_recording():
    assert [run.ravel().tolist() for run in shown(Framing(1))] == [[0, 1], [3, 4], [5, 6]]


def test_a_window_is_centred_on_its_frame_and_stays_within_its_sequence():
    assert shown(Framing(3, window=3))[:3].tolist() == [[0, 0, 1], [0, 1, 1], [3, 3, 4]]


def test_a_stepwise_network_labels_each_step_by_what_came_before(rng):
    bits = rng.integers(2, size=(3, 300))
    x, two_steps_ago = list(2.0 * bits[..., None] - 1), np.roll(bits, 2, axis=1)
    network = EchoStateNetwork(units=40, direct=True, stepwise=True).fit(
        x[:2], two_steps_ago[:2].ravel()
    )
    np.testing.assert_array_equal(network.predict(x[2:])[10:], two_steps_ago[2, 10:])
