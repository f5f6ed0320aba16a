"""A small convolutional network on single frames, whose votes decide the clip."""

from dataclasses import dataclass
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.utils import parameters_to_vector

from paretofuse.device import device, our_kernels
from paretofuse.fusion.fixed import vote_shares
from paretofuse.learners.base import Learner
from paretofuse.values import Ints, Profiles

FRAMES_PER_BATCH = 256
TOURNAMENT = 3
PIXELS_PER_BATCH = 80_000  # so that a pass's activations stay in a CPU's cache


@dataclass(eq=False, repr=False)
class FrameCnn(Learner):
    """A convolutional network that classifies each frame, and a clip by its frames' votes.

    X is (clips, frames, height, width). In training, every frame has its clip's label.
    """

    takes_images = True

    epochs: int = 15
    rate: float = 0.001
    batch: int = 32
    generations: int = 20
    population: int = 12
    genetic_batch: int = 256
    mutation_rate: float = 0.1
    mutation_scale: float = 0.5
    random_state: int = 0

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
            inputs = standardise(frames[batch])
            self.genetic_losses_ = search.run(network, inputs, labels[batch], self.generations)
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
        batches = torch.tensor(x).flatten(0, 1).split(FRAMES_PER_BATCH)
        logits = torch.cat([network(standardise(frames.to(device()))) for frames in batches])
        proba = logits.cpu().double().softmax(dim=1).unflatten(0, x.shape[:2]).numpy()
        by_frame = Profiles.of(proba.swapaxes(0, 1))
        votes = vote_shares(by_frame).argmax(axis=1)[None]
        return Profiles.of(by_frame.pooled().proba, votes=votes)


def build_network(n_classes: int, random: torch.Generator) -> nn.Sequential:
    """Build a network of three blocks, each with one layer of weights, for frames of any size."""
    with torch.random.fork_rng(devices=[]):  # leaves the global generator alone
        network = nn.Sequential(
            # Pooling before the ReLU gives the same result for a quarter of the work.
            nn.Sequential(nn.Conv2d(1, 8, 5, padding=2), nn.MaxPool2d(2), nn.ReLU()),
            nn.Sequential(nn.Conv2d(8, 16, 5, padding=2), nn.ReLU(), nn.AdaptiveAvgPool2d(4)),
            nn.Sequential(nn.Flatten(), nn.Linear(16 * 4 * 4, n_classes)),
        )
    for block in network:
        set_weights(block, random_weights(block, random))
    return network.to(device(), memory_format=torch.channels_last)  # type: ignore[call-overload]


def standardise(frames: Tensor) -> Tensor:
    """Scale each frame to mean 0 and deviation 1, and return (frames, 1, height, width)."""
    pixels = frames.float()
    return nn.functional.layer_norm(pixels, pixels.shape[1:]).unsqueeze(3).permute(0, 3, 1, 2)


@dataclass(frozen=True)
class Coevolution:
    """The genetic stage of hybrid training: cooperative co-evolution of a network's layers.

    Each layer has a sub-population of weight vectors. A vector is scored in the context of the
    other layers' best, on one fixed batch. The layers below do not change meanwhile, so their
    output is computed once.
    """

    population: int
    mutation_rate: float  # the chance that a gene gets noise
    mutation_scale: float  # that noise, in deviations of the layer's initial weights
    random: torch.Generator

    @torch.no_grad()
    def run(self, network: nn.Sequential, x: Tensor, y: Tensor, generations: int) -> list[float]:
        """Leave the best weights in the network, and return the loss after each generation."""
        # A sub-population's first member is always its layer's current weights.
        populations = [self._first_population(block) for block in network]
        batch_size = len(x) if x.is_cuda else max(1, PIXELS_PER_BATCH // x[0].numel())
        best, history = _loss(network, list(x.split(batch_size)), y), []
        for _ in range(generations):
            below = list(x.split(batch_size))
            for depth, block in enumerate(network):
                losses = [best]
                for vector in populations[depth][1:]:
                    set_weights(block, vector)
                    losses.append(_loss(network[depth:], below, y))
                best = min(losses)
                set_weights(block, populations[depth][losses.index(best)])
                populations[depth] = self._breed(block, populations[depth], torch.tensor(losses))
                below = [block(part) for part in below]
            history.append(best)
        return history

    def _breed(self, block: nn.Module, vectors: Tensor, losses: Tensor) -> Tensor:
        """Return the next population: the best vector, a random one for diversity, and children."""
        shape = (self.population - 2, vectors.shape[1])
        entrants = torch.randint(len(vectors), (2, shape[0], TOURNAMENT), generator=self.random)
        mothers, fathers = vectors[
            entrants.gather(2, losses[entrants].argmin(2, keepdim=True))[..., 0]
        ]
        children = torch.where(torch.rand(shape, generator=self.random) < 0.5, mothers, fathers)
        deviation = self.mutation_scale * _bound(block) / 3**0.5
        noise = deviation * torch.randn(shape, generator=self.random)
        children += noise * (torch.rand(shape, generator=self.random) < self.mutation_rate)
        return torch.vstack([_weights(block), random_weights(block, self.random), children])

    def _first_population(self, block: nn.Module) -> Tensor:
        others = [random_weights(block, self.random) for _ in range(self.population - 1)]
        return torch.stack([_weights(block), *others])


def random_weights(block: nn.Module, random: torch.Generator) -> Tensor:
    """Draw a block's weights and biases as one vector, from torch's default distribution."""
    size = sum(part.numel() for part in block.parameters())
    return torch.empty(size).uniform_(-_bound(block), _bound(block), generator=random)


@torch.no_grad()
def set_weights(block: nn.Module, vector: Tensor) -> None:
    """Copy a flat vector into a block's weights and biases."""
    weight, bias = block.parameters()
    weight.copy_(vector[: weight.numel()].view(weight.shape))
    bias.copy_(vector[weight.numel() :])


def _weights(block: nn.Module) -> Tensor:
    return parameters_to_vector(part.contiguous() for part in block.parameters()).cpu()


def _bound(block: nn.Module) -> float:
    return next(block.parameters())[0].numel() ** -0.5


def _loss(network: nn.Module, batches: list[Tensor], y: Tensor) -> float:
    return nn.functional.cross_entropy(torch.cat([network(part) for part in batches]), y).item()
