"""The settings of the extractors that read sound."""

from typing import Literal

from pydantic import Field, field_validator

from paretofuse.errors import suggest
from paretofuse.features.catalog import AUDIO_SUFFIXES, VIDEO_SUFFIXES, ClipSettings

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


class SoundSettings(ClipSettings):
    """Base class for the settings of extractors that read the sound of audio or video files."""

    suffixes = AUDIO_SUFFIXES + VIDEO_SUFFIXES


class OpenSmileSettings(SoundSettings):
    implementation = "paretofuse.features.audio.smile:OpenSmile"
    licence = (
        "openSMILE features: audEERING Research License. They, and models trained on them, "
        "may not be used in a product, free or paid, without a commercial licence from audEERING."
    )

    feature_set: str = Field(
        "eGeMAPSv02",
        description="A stock set: `eGeMAPSv02`, `emobase`, `ComParE_2016`, `IS09` to `IS13`, or"
        " an older GeMAPS.",
    )
    sample_rate: int = Field(
        16_000, ge=8_000, le=192_000, description="The sound is resampled to this many Hz."
    )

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
    implementation = "paretofuse.features.audio.smile:Descriptors"
    kind = "sequences"

    def typical_width(self) -> int:
        return 30


class AcousticSettings(SoundSettings):
    implementation = "paretofuse.features.audio.acoustic:Acoustic"
    n_features_estimate = 600


class ModulationSettings(SoundSettings):
    implementation = "paretofuse.features.audio.modulation:Modulation"
    kind = "sequences"
    n_features_estimate = 10

    bins: bool = Field(
        False,
        description="Keep each band's eight 2 Hz bins, for 64 features, in place of their sum.",
    )


class PulseSettings(SoundSettings):
    implementation = "paretofuse.features.audio.pulses:Pulses"
    kind = "sequences"
    n_features_estimate = 10

    feature: Literal["length", "distance", "contour", "all"] = Field(
        "all",
        description="The pulses' log lengths, the log times between their starts, their mean "
        "envelope, or all three.",
    )
    window: int = Field(6, ge=2, le=1000, description="Pulses a step.")
    smoothing: float = Field(
        0.002, gt=0, le=1, description="Seconds of the moving RMS. Shorten it for faster songs."
    )
    high_pass: float | None = Field(
        None, gt=0, description="First remove wind and traffic below this many Hz."
    )
