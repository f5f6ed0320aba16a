"""The keys that the experiment file gains. Planning imports this, so it stays light."""

from pydantic import Field

from paretofuse.features.catalog import AUDIO_SUFFIXES, VIDEO_SUFFIXES, ClipSettings
from paretofuse.learners.catalog import LearnerSettings


class SpectrumSettings(ClipSettings):
    implementation = "example_plugin.spectrum:Spectrum"
    suffixes = AUDIO_SUFFIXES + VIDEO_SUFFIXES

    bands: int = Field(32, ge=2, le=256, description="Equal bands from 0 to 4 kHz.")


class CentroidSettings(LearnerSettings):
    implementation = "example_plugin.centroids:Centroids"

    temperature: float = Field(1.0, gt=0, description="Higher gives flatter probabilities.")
