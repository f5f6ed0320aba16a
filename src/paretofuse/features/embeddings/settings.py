"""The settings of the extractors that run a pretrained transformer."""

from importlib.util import find_spec
from typing import ClassVar, Literal, Self

from pydantic import Field

from paretofuse.features import weights
from paretofuse.features.catalog import AUDIO_SUFFIXES, VIDEO_SUFFIXES
from paretofuse.features.weights import SPEECH, VISION, Digests, PretrainedSettings


class EmbeddingSettings(PretrainedSettings):
    """Base class for the settings of extractors that run one of some `architectures`."""

    seconds_per_clip = 0.5
    n_features_estimate = 13 * 768
    architectures: ClassVar[tuple[str, ...]]

    def pinned(self, beside: str, digests: Digests) -> Self:
        if not find_spec("transformers"):
            raise weights.missing_extra("transformers")
        pinned = super().pinned(beside, digests)
        weights.architecture(pinned.weights.location(), self.architectures, self.model)
        return pinned


class AudioEmbeddingSettings(EmbeddingSettings):
    implementation = "paretofuse.features.embeddings.extractors:AudioEmbedding"
    suffixes = AUDIO_SUFFIXES + VIDEO_SUFFIXES
    libraries = ("transformers",)
    architectures = SPEECH


class FaceEmbeddingSettings(EmbeddingSettings):
    implementation = "paretofuse.features.embeddings.extractors:FaceEmbedding"
    libraries = ("transformers", "pillow")
    suffixes = VIDEO_SUFFIXES
    seconds_per_clip = 1.0
    architectures = VISION

    count: int = Field(5, ge=1, le=100, description="Evenly spaced frames a clip.")
    crop: Literal["face", "centre"] = Field(
        "face",
        description="With `face`, a clip that shows none lacks the modality. `centre` takes "
        "each frame's middle square.",
    )
