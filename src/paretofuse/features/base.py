"""What an extractor of single clips has to offer."""

from typing import IO, Any, NamedTuple

from numpy.typing import NDArray

from paretofuse.values import Floats


class Features(NamedTuple):
    """A vector is (features,), a sequence (steps, features), and images (frames, height, width).

    Values are float32, but pixels stay uint8.
    """

    values: NDArray[Any]
    names: list[str]  # empty for images
    times: Floats | None = None  # of a sequence's steps, in seconds from the start of the clip

    @property
    def is_sequence(self) -> bool:
        return self.values.ndim == 2

    @property
    def shape(self) -> tuple[int, ...]:
        """What all clips of a modality have in common."""
        return self.values.shape[1:] if self.is_sequence else self.values.shape


class ClipExtractor:
    """`inspect` and `extract` raise ContentError for a file that cannot be used."""

    def inspect(self, file: IO[bytes]) -> None:
        """A quick look before any work starts. It need not catch everything."""

    def extract(self, file: IO[bytes]) -> Features | None:
        """The clip's features, or None if the file is sound but shows nothing of this modality."""
        raise NotImplementedError

    def units(self, file: IO[bytes]) -> dict[str, str]:
        """The unit of each channel that it reads, where the file states one. Files must agree."""
        return {}

    def derive(self, shared: Features) -> Features:
        """The same features from those of its settings' `source()`, if they name one."""
        raise NotImplementedError
