"""The extractors and their settings."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, field_validator

from paretofuse.components import Catalog
from paretofuse.errors import suggest
from paretofuse.features.pretrained import (
    AudioEmbeddingSettings,
    FaceEmbeddingSettings,
    LandmarkSettings,
)
from paretofuse.features.settings import (
    AUDIO_SUFFIXES,
    TABLE_SUFFIXES,
    VIDEO_SUFFIXES,
    ClipSettings,
    DurationSettings,
    ExtractorSettings,
    Kind,
)

__all__ = [
    "AUDIO_SUFFIXES",
    "EXTRACTORS",
    "TABLE_SUFFIXES",
    "VIDEO_SUFFIXES",
    "ClipSettings",
    "ExtractorSettings",
    "Kind",
]

OPENSMILE_WIDTHS = {
    "ComParE_2016": 6373,
    "GeMAPSv01a": 62,
    "GeMAPSv01b": 62,
    "eGeMAPSv01a": 88,
    "eGeMAPSv01b": 88,
    "eGeMAPSv02": 88,
    "emobase": 988,
    "IS09": 384,
    "IS10": 1582,
    "IS11": 4368,
    "IS12": 6125,
    "IS13": 6373,
}


def _rising(band: tuple[float, float]) -> tuple[float, float]:
    if not 0 <= band[0] < band[1]:
        raise ValueError("write a band as [lowest, highest] in Hz.")
    return band


Band = Annotated[tuple[float, float], AfterValidator(_rising)]
Channels = Annotated[list[str], Field(min_length=1)]


class SoundSequenceSettings(ClipSettings):
    kind = "sequences"
    suffixes = AUDIO_SUFFIXES + VIDEO_SUFFIXES

    def typical_width(self) -> int:
        return 10


class OpenSmileSettings(ClipSettings):
    implementation = "paretofuse.features.smile:OpenSmile"
    suffixes = AUDIO_SUFFIXES + VIDEO_SUFFIXES
    licence = (
        "openSMILE features: audEERING Research License. They, and models trained on them, "
        "may not be used in a product, free or paid, without a commercial licence from audEERING."
    )

    feature_set: str = "eGeMAPSv02"
    sample_rate: int = Field(16_000, ge=8_000, le=192_000)

    @field_validator("feature_set")
    @classmethod
    def _is_stock_set(cls, name: str) -> str:
        for known in OPENSMILE_WIDTHS:
            if known.lower() == name.lower():
                return known
        raise ValueError(f"openSMILE has no set {name!r}. {suggest(name, OPENSMILE_WIDTHS)}")

    def typical_width(self) -> int:
        return OPENSMILE_WIDTHS[self.feature_set]


class DescriptorSettings(OpenSmileSettings):
    implementation = "paretofuse.features.smile:Descriptors"
    kind = "sequences"

    def typical_width(self) -> int:
        return 30


class AcousticSettings(ClipSettings):
    implementation = "paretofuse.features.acoustic:Acoustic"
    suffixes = AUDIO_SUFFIXES + VIDEO_SUFFIXES

    def typical_width(self) -> int:
        return 600


class ModulationSettings(SoundSequenceSettings):
    implementation = "paretofuse.features.modulation:Modulation"

    bins: bool = False


class PulseSettings(SoundSequenceSettings):
    implementation = "paretofuse.features.pulses:Pulses"

    feature: Literal["length", "distance", "contour", "all"] = "all"
    window: int = Field(6, ge=2, le=1000)
    smoothing: float = Field(0.002, gt=0, le=1)
    high_pass: float | None = Field(None, gt=0)


class MarkerSettings(ClipSettings):
    implementation = "paretofuse.features.markers:Markers"
    suffixes = TABLE_SUFFIXES
    seconds_per_clip = 0.01

    origin: int | None = Field(None, ge=0, description="The point to centre on; else the mean.")


class FrameSettings(ClipSettings):
    implementation = "paretofuse.features.frames:Frames"
    kind = "images"
    suffixes = VIDEO_SUFFIXES
    seconds_per_clip = 0.08

    size: int = Field(50, ge=8, le=512)
    count: int = Field(5, ge=1, le=100)
    crop: Literal["face", "centre"] = "face"

    def typical_width(self) -> int:
        return self.count * self.size**2


class FaceSequenceSettings(ClipSettings):
    kind = "sequences"
    suffixes = VIDEO_SUFFIXES
    seconds_per_clip = 1.0

    frame_rate: float | None = Field(None, gt=0, le=1000)
    smallest_face: int = Field(60, ge=24)


class FaceSettings(FaceSequenceSettings):
    implementation = "paretofuse.features.face:Face"

    region: Literal["face", "mouth", "right-eye", "left-eye", "all"] = "face"
    feature: Literal["pixels", "orientation", "flow"] = "orientation"

    def source(self) -> ClipSettings | None:
        crops = self.model_copy(update={"region": "all", "feature": "pixels"})
        return None if crops == self else crops

    def typical_width(self) -> int:
        return 2000 if self.feature == "pixels" else 50


class MotionSettings(FaceSequenceSettings):
    implementation = "paretofuse.features.motion:Motion"

    detect_every: float = Field(0.5, ge=0, le=60)

    def typical_width(self) -> int:
        return 2


class BiosignalSettings(ClipSettings):
    implementation = "paretofuse.features.biosignal:Biosignal"
    libraries = ("edfio",)
    suffixes = (".edf", ".bdf", *TABLE_SUFFIXES)

    signal: Literal["eeg", "emg", "ecg", "bvp", "eda", "respiration"] = Field(
        description="It is eeg, emg, ecg, bvp, eda or respiration."
    )
    channels: Channels | dict[str, Channels] | None = Field(None, min_length=1)
    bands: dict[str, Band] | None = Field(None, min_length=1)
    sample_rate: float | None = Field(None, gt=0)

    def duration(self) -> ClipSettings:
        return (
            super()
            .duration()
            .model_copy(update={"of": "biosignal", "sample_rate": self.sample_rate})
        )


class BiosignalWindowSettings(BiosignalSettings):
    implementation = "paretofuse.features.biosignal:BiosignalWindows"
    kind = "sequences"
    seconds_per_clip = 0.3

    window: float = Field(4, ge=0.05)
    hop: float = Field(1, ge=0.001)


class TableSettings(ExtractorSettings):
    """An extractor that reads one file for the whole corpus."""

    implementation = "paretofuse.features.table:Table"

    path: str = Field(description="It names the table's file.")
    columns: list[str] | None = Field(None, min_length=1)
    exclude: list[str] = Field([])


class SequenceTableSettings(TableSettings):
    implementation = "paretofuse.features.sequence_table:SequenceTable"
    kind = "sequences"

    time: str | None = Field(None, description="The column that orders a sample's rows.")
    id_column: str = "id"

    def typical_width(self) -> int:
        return 20


EXTRACTORS: Catalog[Any] = Catalog(
    "extractors",
    "extractor",
    {
        "opensmile": OpenSmileSettings,
        "opensmile-descriptors": DescriptorSettings,
        "acoustic": AcousticSettings,
        "audio-embedding": AudioEmbeddingSettings,
        "modulation": ModulationSettings,
        "pulses": PulseSettings,
        "markers": MarkerSettings,
        "landmarks": LandmarkSettings,
        "face-embedding": FaceEmbeddingSettings,
        "frames": FrameSettings,
        "face": FaceSettings,
        "motion": MotionSettings,
        "biosignal": BiosignalSettings,
        "biosignal-windows": BiosignalWindowSettings,
        "duration": DurationSettings,
        "table": TableSettings,
        "sequence-table": SequenceTableSettings,
    },
)
