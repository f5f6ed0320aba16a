from unittest.mock import patch

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from paretofuse import score_subsets
from paretofuse.learners.holdout import Holdout
from paretofuse.learners.trainer import GPU_LAYOUT, Candidate, Layout, Stack, Trainer, stacks
from tests.support import classification

X, Y = classification(n_samples=110, n_features=20)
SPLITS = [Holdout(X[:n], Y[:n], X[n:], Y[n:]) for n in (53, 70)]  # unequal, so one is padded
DEVICES = ["cpu", *["cuda"] * torch.cuda.is_available()]


@pytest.fixture(scope="module", params=[False, True], ids=["torch", "numpy"], autouse=True)
def products_by(request):
    """Which of the two multiplies small matrices depends on the processor."""
    with patch("paretofuse.learners.trainer._has_small_kernels", return_value=request.param):
        yield


def train_with_autograd(trainer, candidate, split, epochs):
    first, second = (
        torch.tensor(w, requires_grad=True) for w in trainer.initial_weights(candidate)
    )

    def logits(x):
        hidden = (torch.tensor(x[:, candidate.columns]) @ first[:, :-1].T + first[:, -1]).relu()
        return hidden @ second[:, :-1].T + second[:, -1]

    optimiser = torch.optim.Adam([first, second], lr=0.01)
    for _ in range(epochs):
        optimiser.zero_grad()
        loss = torch.nn.functional.cross_entropy(logits(split.x_train), torch.tensor(split.y_train))
        loss.backward()
        optimiser.step()
    return first.detach(), second.detach(), logits(split.x_test).argmax(dim=1)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("hidden", [3, 16])
def test_the_written_out_gradient_trains_as_autograd_and_adam_do(hidden, device, monkeypatch):
    monkeypatch.setenv("PARETOFUSE_DEVICE", device)
    trainer, candidate = Trainer(SPLITS, seed=0), Candidate(np.array([0, 2, 3, 11, 17]), hidden)
    stack = Stack(trainer, [candidate]).fit(40, rate=0.01)
    expected = [train_with_autograd(trainer, candidate, split, 40) for split in SPLITS]
    for ours, theirs in zip(stack.first_network(), expected[0], strict=False):
        np.testing.assert_allclose(ours, theirs, atol=1e-4)
    np.testing.assert_array_equal(stack.decide()[0], torch.cat([each[2] for each in expected]))


@settings(max_examples=25)
@given(st.lists(st.sets(st.integers(0, 19), min_size=1), min_size=2, max_size=8), st.integers(1, 2))
def test_a_networks_result_does_not_depend_on_its_stack(subsets, n_splits):
    trainer = Trainer(SPLITS[:n_splits], seed=0)
    candidates = [Candidate(np.array(sorted(columns)), 16) for columns in subsets]
    for places, stack in stacks(trainer, candidates):
        together = stack.fit(30, rate=0.01)
        alone = [Stack(trainer, [candidates[place]]).fit(30, rate=0.01) for place in places]
        np.testing.assert_equal(together.first_network(), alone[0].first_network())
        np.testing.assert_array_equal(together.decide(), [each.decide()[0] for each in alone])


def test_every_candidate_is_dealt_once_when_they_need_several_stacks(monkeypatch):
    monkeypatch.setattr("paretofuse.learners.trainer.CPU_LAYOUT", Layout(4, 8, 60_000))
    candidates = [Candidate(np.arange(1 + n % 20), 4 + n % 9) for n in range(40)]
    dealt = [places for places, _ in stacks(Trainer(SPLITS, seed=0), candidates)]
    assert len(dealt) > 5
    assert sorted(place for places in dealt for place in places) == list(range(40))


def test_training_keeps_every_tensor_on_the_chosen_device(monkeypatch):
    """The meta device refuses to mix with the CPU, as CUDA does."""
    monkeypatch.setenv("PARETOFUSE_DEVICE", "meta")
    trainer = Trainer(SPLITS, seed=0)
    stack = Stack(trainer, [Candidate(np.arange(3), 16), Candidate(np.arange(9), 16)])
    assert list(stack.train(2, rate=0.01)) == [1, 2]
    assert trainer.train_rows.is_meta


def test_a_gpus_layout_takes_a_generation_in_one_stack_and_decides_alike(monkeypatch, rng):
    candidates = [Candidate(np.flatnonzero(rng.random(20) < 0.6), 16) for _ in range(60)]

    def decisions():
        dealt = [*stacks(Trainer(SPLITS, seed=0), candidates)]
        places = [place for places, _ in dealt for place in places]
        decided = np.vstack([stack.fit(30, rate=0.01).decide() for _, stack in dealt])
        return len(dealt), decided[np.argsort(places)]

    _, usual = decisions()
    monkeypatch.setattr("paretofuse.learners.trainer.CPU_LAYOUT", GPU_LAYOUT)
    n_stacks, padded = decisions()
    assert n_stacks == 1
    assert (padded == usual).mean() > 0.999  # padding changes the rounding, and nothing else


def test_torchs_settings_are_left_as_they_were_found():
    def state():
        backends = torch.backends
        precision = backends.mkldnn.matmul.fp32_precision, torch.get_float32_matmul_precision()
        return torch.get_num_threads(), backends.cudnn.deterministic, precision

    before = state()
    score_subsets(X, Y, np.tri(20), n_jobs=2)
    assert state() == before
