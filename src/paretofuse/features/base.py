"""The base class of extractors that read one clip at a time, and the features that they return."""

from typing import IO, Any, NamedTuple

from numpy.typing import NDArray

from paretofuse.values import Floats


class Features(NamedTuple):
    """The features of one clip.

    Attributes
    ----------
    values : ndarray
        A vector is (features,), a sequence (steps, features), and images are (frames, height,
        width). The type is float32, but pixels stay uint8. NaN marks an unknown value.
    names : list of str
        The name of each feature. It is empty for images.
    times : ndarray of shape (steps,), optional
        The time of each step of a sequence, in seconds from the start of the clip.
    """

    values: NDArray[Any]
    names: list[str]  # empty for images
    times: Floats | None = None  # of a sequence's steps, in seconds from the start of the clip

    @property
    def is_sequence(self) -> bool:
        """Whether the values have a row for each step."""
        return self.values.ndim == 2

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape without a sequence's length. All clips of a modality must share it."""
        return self.values.shape[1:] if self.is_sequence else self.values.shape


class ClipExtractor:
    """Base class of extractors that read one file a sample. A subclass implements `extract`.

    Its constructor takes the fields of its `ClipSettings`. Each thread has an instance of its own,
    which it reuses for many clips.

    Examples
    --------
    >>> import io
    >>> import numpy as np
    >>> class FileSize(ClipExtractor):
    ...     def extract(self, file):
    ...         return Features(np.array([len(file.read())], np.float32), ["bytes"])
    >>> FileSize().extract(io.BytesIO(b"abc")).values.tolist()
    [3.0]
    """

    def inspect(self, file: IO[bytes]) -> None:
        """Check a file quickly, before any work starts. It need not catch every problem.

        Parameters
        ----------
        file : binary file
            The clip, open for reading.

        Raises
        ------
        ContentError
            If the file cannot be used.
        """

    def extract(self, file: IO[bytes]) -> Features | None:
        """Compute the features of one clip.

        Parameters
        ----------
        file : binary file
            The clip, open for reading. If the sample is a segment of a longer file, read it with
            the functions of `features.media`, which cut the segment out.

        Returns
        -------
        Features or None
            None if the file is valid but lacks this modality, as a video with no face does.

        Raises
        ------
        ContentError
            If the file cannot be used. The caller adds the file's name to the message.
        """
        raise NotImplementedError

    def units(self, file: IO[bytes]) -> dict[str, str]:
        """Report the channels' units, so that files which disagree can be refused.

        Parameters
        ----------
        file : binary file
            The clip, open for reading.

        Returns
        -------
        dict of str to str
            The unit of each channel that is read, where the file states one.
        """
        return {}

    def derive(self, shared: Features) -> Features:
        """Compute the features from a shared extraction, if the settings name a `source()`.

        Parameters
        ----------
        shared : Features
            The result of that extraction for the clip.

        Returns
        -------
        Features
            The same as `extract` returns for the clip.
        """
        raise NotImplementedError
