"""What an extractor of single clips has to offer."""

from typing import IO, Any, NamedTuple

from numpy.typing import NDArray


class Features(NamedTuple):
    values: NDArray[Any]  # (features,) in float32, or (frames, height, width) in uint8
    names: list[str]  # empty for images


class ClipExtractor:
    """Both methods raise ContentError for a file that cannot be used."""

    def inspect(self, file: IO[bytes]) -> None:
        """A quick look before any work starts. It need not catch everything."""

    def extract(self, file: IO[bytes]) -> Features | None:
        """The clip's features, or None if the file is sound but shows nothing of this modality."""
        raise NotImplementedError
