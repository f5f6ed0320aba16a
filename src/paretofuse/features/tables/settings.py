"""The settings of the extractors that read tables of markers or features."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from paretofuse.components import invalid
from paretofuse.features.catalog import TABLE_SUFFIXES, ClipSettings, ExtractorSettings

Columns = Annotated[
    list[str] | None,
    Field(
        min_length=1,
        description="The columns to take; by default all with numbers. `*` stands for any text.",
    ),
]
Excluded = Annotated[list[str], Field(description="The columns to leave out.")]


class StepTableSettings(ClipSettings):
    """Base class for the settings of extractors that read a table a clip, with a row a frame."""

    suffixes = TABLE_SUFFIXES
    seconds_per_clip = 0.01

    frame_rate: float | None = Field(
        None, gt=0, description="Rows a second, where times are needed and no column has them."
    )
    least_confidence: float = Field(
        0.75, ge=0, le=1, description="OpenFace's rows with a lower `confidence` are skipped."
    )
    face: int | None = Field(
        None,
        ge=0,
        description="The person to follow where a tracker found several: the number in their "
        "`face_id`, `Identity` or similar column. Where the tracker numbers nobody, faces count "
        "from the left, from 0.",
    )


class MarkerSettings(StepTableSettings):
    implementation = "paretofuse.features.tables.per_clip:Markers"

    origin: int | None = Field(None, ge=0, description="The point to centre on; else the mean.")
    layout: Literal["interleaved", "blocks"] | None = Field(
        None,
        description="The columns' order, where no names show it: `interleaved` is x, y, x, y and "
        "`blocks` is every x, then every y. Points then count from 0.",
    )
    dimensions: Literal[2, 3] | None = Field(
        None,
        description="Whether points have a z; by default as the names show. Of OpenFace's output, "
        "2 (the default) takes the pixels and 3 the millimetres.",
    )
    skip_columns: int = Field(
        0,
        ge=0,
        description="With `layout`: the columns before the first x, such as frame and time.",
    )

    @model_validator(mode="after")
    def _states_the_whole_layout(self) -> Self:
        if self.layout and not self.dimensions:
            raise invalid({("dimensions",): "`layout` needs it. Set it to 2 or 3."})
        if self.skip_columns and not self.layout:
            raise invalid({("skip_columns",): "it goes with `layout`. Set that too."})
        return self


class ActionUnitSettings(StepTableSettings):
    implementation = "paretofuse.features.tables.per_clip:ActionUnits"
    n_features_estimate = 70


class ClipTableSettings(ClipSettings):
    implementation = "paretofuse.features.tables.per_clip:ClipTable"
    suffixes = TABLE_SUFFIXES

    columns: Columns = None
    exclude: Excluded = Field([])


class ClipSequenceSettings(StepTableSettings):
    implementation = "paretofuse.features.tables.per_clip:ClipSequence"
    n_features_estimate = 50
    kind = "sequences"

    columns: Columns = None
    exclude: Excluded = Field([])

    def duration(self) -> ClipSettings:
        return self


class TableSettings(ExtractorSettings):
    """The settings of an extractor that reads one table for the whole corpus."""

    implementation = "paretofuse.features.tables.joined:Table"

    path: str = Field(description="The path or URL of the table.")
    columns: Columns = None
    exclude: Excluded = Field([])


class SequenceTableSettings(TableSettings):
    implementation = "paretofuse.features.tables.joined:SequenceTable"
    n_features_estimate = 20
    kind = "sequences"

    time: str | None = Field(
        None,
        description="The column that orders a sample's rows; by default they stay as they are. "
        "For events it holds seconds.",
    )
    id_column: str = Field("id", description="The column that names each row's sample.")
