"""The settings of the extractors that run a pretrained model."""

from importlib.util import find_spec
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, field_validator, model_validator

from paretofuse.components import invalid
from paretofuse.features import model_folder
from paretofuse.features.hub import no_extra
from paretofuse.features.media_settings import FaceSearchSettings
from paretofuse.features.settings import AUDIO_SUFFIXES, VIDEO_SUFFIXES, ClipSettings
from paretofuse.features.weights import NETWORK_SUFFIXES, Digests, Weights

MESH_POINTS = 468
# Points of MediaPipe's face mesh. Each side is the subject's right, then the left.
NOSE = [1, 6, 98, 327]  # its tip first
BROWS = [70, 63, 105, 66, 107, 300, 293, 334, 296, 336]
EYES = [33, 160, 158, 133, 153, 144, 263, 387, 385, 362, 380, 373]
OUTER_LIPS = [61, 40, 37, 0, 267, 270, 291, 321, 314, 17, 84, 91]
INNER_LIPS = [78, 81, 13, 311, 308, 402, 14, 178]
CHEEKS = [117, 50, 205, 346, 280, 425]
OUTLINE = [10, 234, 172, 149, 152, 378, 397, 454]

Point = Annotated[int, Field(ge=0, lt=MESH_POINTS)]


class PretrainedSettings(ClipSettings):
    """The implementation is given these settings once they are `pinned`."""

    model: str = Field(min_length=1, description="A name on the Hugging Face hub, or a path.")
    revision: str | None = Field(
        None,
        pattern=r"^\w[\w:./-]*$",
        description="A commit, tag or branch on the hub; by default the cached one, else the "
        "newest. For a path, the `sha256:` digest that its content must have.",
    )

    def pinned(self, beside: str, digests: Digests) -> Self:
        weights = Weights.pin(self.model, self.revision, beside, digests)
        return self.model_copy(update=weights._asdict())

    def licence_note(self) -> str:
        return self.weights.licence_note()

    def locations(self) -> dict[str, str]:
        return {"model": self.model} if self.weights.is_local else {}

    @property
    def weights(self) -> Weights:
        return Weights(self.model, self.revision or "")


class EmbeddingSettings(PretrainedSettings):
    seconds_per_clip = 0.5
    architectures: ClassVar[tuple[str, ...]]

    def pinned(self, beside: str, digests: Digests) -> Self:
        if not find_spec("transformers"):
            raise no_extra("transformers")
        pinned = super().pinned(beside, digests)
        model_folder.architecture(pinned.weights.location(), self.architectures, self.model)
        return pinned

    def typical_width(self) -> int:
        return 13 * 768


class AudioEmbeddingSettings(EmbeddingSettings):
    implementation = "paretofuse.features.embeddings:AudioEmbedding"
    suffixes = AUDIO_SUFFIXES + VIDEO_SUFFIXES
    libraries = ("transformers",)
    architectures = model_folder.SPEECH


class FaceEmbeddingSettings(EmbeddingSettings):
    implementation = "paretofuse.features.embeddings:FaceEmbedding"
    libraries = ("transformers", "pillow")
    suffixes = VIDEO_SUFFIXES
    seconds_per_clip = 1.0
    architectures = model_folder.VISION

    count: int = Field(5, ge=1, le=100, description="Evenly spaced frames a clip.")
    crop: Literal["face", "centre"] = Field(
        "face",
        description="With `face`, a clip that shows none lacks the modality. `centre` takes "
        "each frame's middle square.",
    )


class LandmarkSettings(FaceSearchSettings, PretrainedSettings):
    implementation = "paretofuse.features.landmarks:Landmarks"
    seconds_per_clip = 0.5

    model: str = Field(
        description="MediaPipe's face_landmark.tflite: a path, or OWNER/NAME/FILE on the hub."
    )
    points: list[Point] = Field(
        NOSE + BROWS + EYES + OUTER_LIPS + INNER_LIPS + CHEEKS + OUTLINE,
        min_length=2,
        description="The mesh's points to keep, from 0 to 467; by default 60 on the nose, "
        "brows, eyes, lips, cheeks and outline.",
    )
    origin: Point = Field(
        NOSE[0], description="The point to centre each frame on. Point 1 is the nose tip."
    )

    @field_validator("model")
    @classmethod
    def _is_one_network(cls, model: str) -> str:
        if not model.endswith(NETWORK_SUFFIXES):
            raise ValueError("name a .tflite or .onnx file: a path, or OWNER/NAME/FILE on the hub.")
        return model

    @model_validator(mode="after")
    def _has_its_origin(self) -> Self:
        if self.origin not in self.points:
            raise invalid({("origin",): f"{self.origin} is not among `points`. Add it there."})
        return self
