"""A small convolutional network on single frames, whose votes decide the clip."""

from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from paretofuse.device import device, our_kernels
from paretofuse.fusion.fixed import vote_shares
from paretofuse.learners.base import Learner
from paretofuse.learners.coevolution import Coevolution, load, random_weights
from paretofuse.values import Ints, Profiles

FRAMES_PER_PASS = 256


class FrameCnn(Learner):
    """Takes (clips, frames, height, width). Every frame inherits its clip's label."""

    takes_images = True

    def __init__(
        self,
        epochs: int = 15,
        rate: float = 0.001,
        batch: int = 32,
        generations: int = 20,
        population: int = 12,
        genetic_batch: int = 256,
        mutation_rate: float = 0.1,
        mutation_scale: float = 0.5,
        random_state: int = 0,
    ) -> None:
        self.epochs = epochs
        self.rate = rate
        self.batch = batch
        self.generations = generations
        self.population = population
        self.genetic_batch = genetic_batch
        self.mutation_rate = mutation_rate
        self.mutation_scale = mutation_scale
        self.random_state = random_state

    @our_kernels()
    def learn(self, x: NDArray[Any], y: Ints, n_classes: int) -> None:
        """Hybrid training: a genetic search for the weights, then backpropagation from its best."""
        random = torch.Generator().manual_seed(self.random_state)
        network = build_network(n_classes, random)
        frames = torch.tensor(x, device=device()).flatten(0, 1)
        labels = torch.tensor(y, device=device()).repeat_interleave(x.shape[1])
        self.genetic_losses_ = []
        if self.generations:
            batch = torch.randperm(len(frames), generator=random)[: self.genetic_batch]
            search = Coevolution(self.population, self.mutation_rate, self.mutation_scale, random)
            self.genetic_losses_ = search.run(
                network, standardise(frames[batch]), labels[batch], self.generations
            )
        optimiser = torch.optim.Adam(network.parameters(), self.rate, fused=True)
        for _ in range(self.epochs):
            for batch in torch.randperm(len(frames), generator=random).split(self.batch):
                optimiser.zero_grad()
                logits = network(standardise(frames[batch]))
                nn.functional.cross_entropy(logits, labels[batch]).backward()
                optimiser.step()
        self.weights_ = {name: w.cpu().numpy().copy() for name, w in network.state_dict().items()}

    @our_kernels()
    @torch.no_grad()
    def respond(self, x: NDArray[Any]) -> Profiles:
        network = build_network(len(self.classes_), torch.Generator())
        network.load_state_dict({name: torch.tensor(w) for name, w in self.weights_.items()})
        passes = torch.tensor(x).flatten(0, 1).split(FRAMES_PER_PASS)
        logits = torch.cat([network(standardise(frames.to(device()))) for frames in passes])
        proba = logits.cpu().double().softmax(dim=1).unflatten(0, x.shape[:2]).numpy()
        by_frame = Profiles.of(proba.swapaxes(0, 1))
        return Profiles(by_frame.pooled().proba, vote_shares(by_frame).argmax(axis=1)[None])


def build_network(n_classes: int, random: torch.Generator) -> nn.Sequential:
    """Three blocks with one layer of weights each. Its size does not depend on the frames'."""
    with torch.random.fork_rng(devices=[]):  # leaves the global generator alone
        network = nn.Sequential(
            # Pooling before the ReLU gives the same result for a quarter of the work.
            nn.Sequential(nn.Conv2d(1, 8, 5, padding=2), nn.MaxPool2d(2), nn.ReLU()),
            nn.Sequential(nn.Conv2d(8, 16, 5, padding=2), nn.ReLU(), nn.AdaptiveAvgPool2d(4)),
            nn.Sequential(nn.Flatten(), nn.Linear(16 * 4 * 4, n_classes)),
        )
    for block in network:
        load(block, random_weights(block, random))
    return network.to(device(), memory_format=torch.channels_last)  # type: ignore[call-overload]


def standardise(frames: Tensor) -> Tensor:
    """(frames, 1, height, width), each at mean 0 and deviation 1, so that lighting drops out."""
    pixels = frames.float()
    return nn.functional.layer_norm(pixels, pixels.shape[1:]).unsqueeze(3).permute(0, 3, 1, 2)
