"""The extractors by name, and the settings that all of them share.

Each extractor's own settings lie beside it, in a module that imports nothing heavy.
"""

from typing import Any, ClassVar, Literal

from pydantic import Field

from paretofuse.components import Catalog, Component

Kind = Literal["vectors", "images", "sequences"]

VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".wmv", ".flv")
AUDIO_SUFFIXES = (".wav", ".flac", ".mp3", ".ogg", ".opus", ".m4a", ".aac", ".aif", ".aiff", ".wma")
TABLE_SUFFIXES = (
    *(".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls", ".ods", ".parquet", ".arff"),
    *(".jsonl", ".ndjson", ".json"),
)


class ExtractorSettings(Component):
    """A `[modalities.NAME]` table of an experiment, and the base of extractors' settings.

    The fields that a subclass adds are passed to its `implementation` as keyword arguments.

    Attributes
    ----------
    kind : {"vectors", "sequences", "images"}
        What the extractor returns for a sample.
    suffixes : tuple of str
        The file name endings by which `predict` assigns loose files to it.
    licence : str or None
        A licence note that is copied into every model trained on the features.
    seconds_per_clip, n_features_estimate : float, int
        Rough figures, used only to estimate how long a run takes.
    """

    shared_keys = frozenset({"extractor", "column", "path"})
    kind: ClassVar[Kind] = "vectors"
    suffixes: ClassVar[tuple[str, ...]] = ()  # which loose files `predict` hands to it
    licence: ClassVar[str | None] = None  # a note that follows the features into every model
    seconds_per_clip: ClassVar[float] = 0.05
    n_features_estimate: ClassVar[int] = 200

    extractor: str = Field(description="What turns the files into features.")

    def typical_width(self) -> int:
        """Estimate the number of features of a sample or a step, for estimates of time only."""
        return self.n_features_estimate

    def licence_note(self) -> str | None:
        """Return the licence note. Override this if it depends on the settings."""
        return self.licence

    def locations(self) -> dict[str, str]:
        """Return the arguments that only say where a file lies, which cache keys leave out."""
        return {}


class ClipSettings(ExtractorSettings):
    """Base class for the settings of a `ClipExtractor`, which reads one file a sample.

    `ExtractorSettings` lists the class variables that a subclass may set.
    """

    column: str = Field("file", description="The manifest column that names each sample's file.")

    def source(self) -> "ClipSettings | None":
        """Name a costly extraction that several modalities can share.

        Returns
        -------
        ClipSettings or None
            Its settings, if this modality is computed from it by `ClipExtractor.derive`.
        """
        return None

    def duration(self) -> "ClipSettings":
        """Return the settings of the extraction that measures how long these files last."""
        return DurationSettings(extractor="duration", column=self.column, sample_rate=None)


class DurationSettings(ClipSettings):
    implementation = "paretofuse.features.duration:Duration"
    suffixes = AUDIO_SUFFIXES + VIDEO_SUFFIXES
    seconds_per_clip = 0.01

    of: Literal["media", "biosignal"] = Field(
        default="media", description="The kind of file to measure."
    )
    sample_rate: float | None = Field(
        None, gt=0, description="Samples a second, for a table of signals with no time column."
    )


EXTRACTORS: Catalog[Any] = Catalog(
    "extractors",
    "extractor",
    {
        "opensmile": "paretofuse.features.audio.settings:OpenSmileSettings",
        "opensmile-descriptors": "paretofuse.features.audio.settings:DescriptorSettings",
        "acoustic": "paretofuse.features.audio.settings:AcousticSettings",
        "audio-embedding": "paretofuse.features.embeddings.settings:AudioEmbeddingSettings",
        "modulation": "paretofuse.features.audio.settings:ModulationSettings",
        "pulses": "paretofuse.features.audio.settings:PulseSettings",
        "markers": "paretofuse.features.tables.settings:MarkerSettings",
        "action-units": "paretofuse.features.tables.settings:ActionUnitSettings",
        "landmarks": "paretofuse.features.video.settings:LandmarkSettings",
        "face-embedding": "paretofuse.features.embeddings.settings:FaceEmbeddingSettings",
        "frames": "paretofuse.features.video.settings:FrameSettings",
        "face": "paretofuse.features.video.settings:FaceSettings",
        "motion": "paretofuse.features.video.settings:MotionSettings",
        "biosignal": "paretofuse.features.signals.settings:BiosignalSettings",
        "biosignal-windows": "paretofuse.features.signals.settings:BiosignalWindowSettings",
        "duration": DurationSettings,
        "clip-table": "paretofuse.features.tables.settings:ClipTableSettings",
        "clip-sequence": "paretofuse.features.tables.settings:ClipSequenceSettings",
        "table": "paretofuse.features.tables.settings:TableSettings",
        "sequence-table": "paretofuse.features.tables.settings:SequenceTableSettings",
    },
)
