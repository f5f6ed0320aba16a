"""The settings of the extractors that read video."""

from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from paretofuse.components import invalid
from paretofuse.features.catalog import VIDEO_SUFFIXES, ClipSettings
from paretofuse.features.weights import NETWORK_SUFFIXES, PretrainedSettings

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


class FrameSettings(ClipSettings):
    implementation = "paretofuse.features.video.faces:Frames"
    kind = "images"
    suffixes = VIDEO_SUFFIXES
    seconds_per_clip = 0.08

    size: int = Field(50, ge=8, le=512, description="Pixels a side.")
    count: int = Field(5, ge=1, le=100, description="Evenly spaced frames a clip.")
    crop: Literal["face", "centre"] = Field(
        "face",
        description="Cut to the largest face, or to the middle square. A clip with no face "
        "takes the latter.",
    )

    def typical_width(self) -> int:
        return self.count * self.size**2


class FaceSearchSettings(ClipSettings):
    """Base class for the settings of extractors that follow faces through a video."""

    suffixes = VIDEO_SUFFIXES
    seconds_per_clip = 1.0

    frame_rate: float | None = Field(
        None, gt=0, le=1000, description="Take at most this many frames a second; by default all."
    )
    smallest_face: int = Field(
        60, ge=24, description="In pixels, after a frame is shrunk to 540 on its shorter side."
    )


class FaceSettings(FaceSearchSettings):
    implementation = "paretofuse.features.video.regions:Face"
    kind = "sequences"

    region: Literal["face", "mouth", "right-eye", "left-eye", "all"] = Field(
        "face",
        description="The part of the face to describe. Right and left are the subject's, and "
        "`all` joins the four.",
    )
    feature: Literal["pixels", "orientation", "flow"] = Field(
        "orientation",
        description="Grey levels, histograms of edges, or histograms of optical flow.",
    )

    def source(self) -> ClipSettings | None:
        crops = self.model_copy(update={"region": "all", "feature": "pixels"})
        return None if crops == self else crops

    def typical_width(self) -> int:
        return 2000 if self.feature == "pixels" else 50


class MotionSettings(FaceSearchSettings):
    implementation = "paretofuse.features.video.regions:Motion"
    n_features_estimate = 2
    kind = "sequences"

    detect_every: float = Field(
        0.5, ge=0, le=60, description="The seconds between searches for faces."
    )


class LandmarkSettings(FaceSearchSettings, PretrainedSettings):
    implementation = "paretofuse.features.video.landmarks:Landmarks"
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
