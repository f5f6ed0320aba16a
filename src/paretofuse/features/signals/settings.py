"""The settings of the extractors that read biosignals."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from paretofuse.features.catalog import TABLE_SUFFIXES, ClipSettings


def _rising(band: tuple[float, float]) -> tuple[float, float]:
    if not 0 <= band[0] < band[1]:
        raise ValueError("write a band as [lowest, highest] in Hz.")
    return band


Band = Annotated[tuple[float, float], AfterValidator(_rising)]
Channels = Annotated[list[str], Field(min_length=1)]


class BiosignalSettings(ClipSettings):
    implementation = "paretofuse.features.signals.biosignal:Biosignal"
    libraries = ("edfio",)
    suffixes = (".edf", ".bdf", *TABLE_SUFFIXES)

    signal: Literal["eeg", "emg", "ecg", "bvp", "eda", "respiration"] = Field(
        description="What was recorded: eeg, emg, ecg, bvp, eda or respiration."
    )
    channels: Channels | dict[str, Channels] | None = Field(
        None,
        min_length=1,
        description="A list, or a table of groups that each give their channels' mean; by "
        "default those named as the signal. `*` stands for any text.",
    )
    bands: dict[str, Band] | None = Field(
        None,
        min_length=1,
        description="Bands in Hz, as in `{ mu = [8, 12] }`; by default the signal's usual ones.",
    )
    sample_rate: float | None = Field(
        None, gt=0, description="Samples a second, for a table; by default from its time column."
    )

    def duration(self) -> ClipSettings:
        update = {"of": "biosignal", "sample_rate": self.sample_rate}
        return super().duration().model_copy(update=update)


class BiosignalWindowSettings(BiosignalSettings):
    implementation = "paretofuse.features.signals.biosignal:BiosignalWindows"
    kind = "sequences"
    seconds_per_clip = 0.3

    window: float = Field(4, ge=0.05, description="The seconds that a window lasts.")
    hop: float = Field(1, ge=0.001, description="The seconds from one window to the next.")
