"""The flows' parameters. Prefect shows them as a form, and keeps them with the run."""

import re
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, model_validator

from paretofuse.errors import refuse_credentials
from paretofuse.experiment.loading import Document, read_document, validate
from paretofuse.experiment.schema import Experiment
from paretofuse.inputs.bad_clips import UNATTENDED_MAX_BAD
from paretofuse.store import files

NO_CREDENTIALS = r"^(?![\s\S]*[sS]3:/+(?!arn:)[^/\s]*[:@])"


def _prepare_form(schema: dict[str, Any]) -> None:
    """Add to a request's JSON schema the order of its form, and a check for credentials."""
    for position, field in enumerate(schema["properties"].values()):
        # The form follows these numbers, for PostgreSQL does not keep the order of keys.
        field["position"] = position
        # The server checks this before it stores a run's parameters; our own check comes after.
        for part in field, field.get("items", {}), *field.get("anyOf", ()):
            if part.get("type") == "string":
                part["pattern"] = NO_CREDENTIALS


class Request(BaseModel):
    """The parameters that all flows share: where to store, and where to compute."""

    model_config = ConfigDict(extra="forbid", frozen=True, json_schema_extra=_prepare_form)

    store: str | None = Field(
        None, description="The folder or s3:// URL of the artifacts; PARETOFUSE_STORE by default."
    )
    workers: int | None = Field(
        None, ge=1, description="Local Dask workers; one a core by default."
    )
    scheduler: str | None = Field(None, description="A running Dask scheduler to use instead.")
    cluster: str | None = Field(
        None, description="A cluster file, to start workers on SLURM or Kubernetes instead."
    )
    max_bad: float = Field(
        UNATTENDED_MAX_BAD,
        ge=0,
        lt=1,
        description="The share of samples that may be left out for a missing or unreadable file.",
    )
    time_limit: float = Field(
        7200, gt=0, description="The seconds after which one Dask task counts as hung."
    )

    @model_validator(mode="before")
    @classmethod
    def _holds_no_credentials(cls, fields: Any) -> Any:
        refuse_credentials(fields)
        return fields

    @property
    def base_url(self) -> str:
        """The file at whose folder relative paths start."""
        raise NotImplementedError


class _Experiment(BaseModel):
    experiment: str = Field(description="The path or URL of the experiment file.")
    overrides: list[str] = Field([], description="KEY=VALUE changes to the experiment file.")


# The base that comes last has its fields first in the form.
class ExtractRequest(Request, _Experiment):
    """Extract an experiment's modalities, and publish them as datasets."""

    @property
    def base_url(self) -> str:
        return files.locate(self.experiment)

    def document(self) -> Document:
        """Read the experiment file, with the overrides applied."""
        return read_document(self.base_url, self.overrides)

    def read_experiment(self) -> Experiment:
        """Read the experiment file, and validate it."""
        return validate(self.document(), self.base_url)


class TrainRequest(ExtractRequest):
    """Train a model, score it on held-out speakers, and publish it."""

    out: str | None = Field(
        None, description="The folder for the results; results/NAME in the store by default."
    )
    promote_on: str | None = Field(
        None,
        description="The manifest of a frozen set. If the new model does no worse on it than "
        "@production, it takes over.",
    )


class _Prediction(BaseModel):
    model: str = Field(description="NAME@production, NAME@3, or a model's folder.")
    inputs: list[str] = Field(
        min_length=1,
        description="Manifests, media files or tables. MODALITY=PATH names a modality's file.",
    )
    folder: str | None = Field(
        None, description="The folder in which a manifest's paths start; by default its own."
    )
    out: str | None = Field(
        None, description="The CSV file to write; a new one in the store's results by default."
    )


class PredictRequest(Request, _Prediction):
    """Label new samples with a trained model."""

    @property
    def base_url(self) -> str:
        return files.locate(re.sub(r"^[^/=]+=", "", self.inputs[0]))  # MODALITY=PATH
