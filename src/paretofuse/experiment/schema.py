"""The experiment file."""

from collections import Counter
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    SerializeAsAny,
    ValidationError,
    field_validator,
    model_validator,
)

from paretofuse.components import Settings, invalid
from paretofuse.errors import InputError, some, suggest
from paretofuse.evolution.catalog import ALGORITHMS, SearchSettings
from paretofuse.experiment.recipes import RECIPES, Recipe
from paretofuse.features.catalog import EXTRACTORS, ExtractorSettings
from paretofuse.fusion.catalog import RULES, RuleSettings
from paretofuse.learners.catalog import LEARNERS, LearnerSettings

DEFAULT_RECIPE = "baseline"


def _check_name(name: str) -> str:
    if not name.replace("-", "").replace("_", "").isalnum():
        raise ValueError("a name may hold only letters, digits, - and _.")
    return name


def _check_not_reserved(name: str) -> str:
    if name in ("model", "fusion"):
        raise ValueError(f"the store keeps the experiment's {name} under this name. Use another.")
    return name


def _as_labels(given: Any) -> Any:
    """One label needs no list, and a number no quotes."""
    return [str(label) for label in (given if isinstance(given, list) else [given])]


Labels = Annotated[list[str], BeforeValidator(_as_labels)]
Name = Annotated[str, AfterValidator(_check_name)]
ModalityName = Annotated[Name, AfterValidator(_check_not_reserved)]
Modality = Annotated[SerializeAsAny[ExtractorSettings], BeforeValidator(EXTRACTORS.parse)]
Member = Annotated[SerializeAsAny[LearnerSettings], BeforeValidator(LEARNERS.parse)]


class CorpusSettings(Settings):
    manifest: str = Field(description="It names the table that lists the samples.")
    label: str = Field(description="It names the manifest's column of classes.")
    group: str = Field(
        description='It names the column of speakers. With "none" the score is speaker-dependent.'
    )
    fold: str | None = None
    split: str | None = None
    classes: dict[str, Labels] = Field({}, description="New classes, and the labels in each.")
    drop: Labels = Field([], description="Labels whose samples are left out.")

    @property
    def group_column(self) -> str | None:
        return None if self.group.lower() == "none" else self.group

    def columns(self) -> dict[str, str]:
        """The manifest columns that describe a sample, by the key that names each."""
        named = {"label": self.label, "group": self.group_column, "fold": self.fold}
        named["split"] = self.split
        return {f"corpus.{key}": column for key, column in named.items() if column}

    @model_validator(mode="after")
    def _one_way_to_hold_out(self) -> Self:
        if self.fold and self.split:
            raise ValueError("fold and split both say what to hold out. Keep one.")
        return self

    @model_validator(mode="after")
    def _one_fate_for_each_label(self) -> Self:
        listed = Counter(label for each in (*self.classes.values(), self.drop) for label in each)
        if twice := [label for label, count in listed.items() if count > 1]:
            raise ValueError(f"classes and drop list {some(twice)} more than once. Keep one.")
        return self


class EvaluationSettings(Settings):
    outer_folds: int | None = Field(None, ge=2, le=1000)
    inner_folds: int = Field(3, ge=2, le=100)
    metric: Literal["uar", "accuracy"]


class Experiment(Settings):
    name: str = Field(min_length=1, max_length=200)
    recipe: str = DEFAULT_RECIPE
    seed: int = Field(0, ge=0, lt=2**32)
    use: list[str] | None = Field(None, min_length=1)
    corpus: CorpusSettings = Field(description="Add a [corpus] table.")
    modalities: dict[ModalityName, Modality] = Field(
        min_length=1, description="Add [modalities.NAME]."
    )
    members: dict[Name, Member] = Field({})
    learners: dict[str, dict[str, Any]] = Field({})
    search: Annotated[SerializeAsAny[SearchSettings], BeforeValidator(ALGORITHMS.parse)]
    fusion: Annotated[SerializeAsAny[RuleSettings], BeforeValidator(RULES.parse)]
    evaluation: EvaluationSettings
    sweep: dict[str, Any] = Field({})

    @cached_property
    def used(self) -> dict[str, ExtractorSettings]:
        """The modalities that some member reads, by name."""
        read = {name for member in self.team.values() for name in member.inputs}
        return {name: self.modalities[name] for name in sorted(read)}

    @cached_property
    def team(self) -> dict[str, LearnerSettings]:
        """The members by name: the file's own, or else the recipe's."""
        allowed = sorted(set(self.use or self.modalities))
        own = {name: m.model_dump(exclude_unset=True) for name, m in self.members.items()}
        tables = own or RECIPES[self.recipe].members({n: self.modalities[n].kind for n in allowed})
        team = {}
        for name, table in sorted(tables.items()):
            if inputs := [modality for modality in allowed if modality in table["inputs"]]:
                shared = self.learners.get(table["learner"], {})
                merged = shared | table if own else table | shared
                team[name] = LEARNERS.parse(merged | {"inputs": inputs})
        return team

    @model_validator(mode="before")
    @classmethod
    def _fill_in_defaults(cls, data: Any) -> Any:
        recipe: Recipe = RECIPES.get(str(data.get("recipe")), RECIPES[DEFAULT_RECIPE])
        defaults = {
            "search": {"algorithm": "nsga2"},
            "fusion": {"rule": recipe.rule},
            "evaluation": {"metric": recipe.metric},
        }
        tables = {key: data.get(key, {}) for key in defaults}
        return data | {k: defaults[k] | t for k, t in tables.items() if isinstance(t, dict)}

    @field_validator("recipe")
    @classmethod
    def _is_known(cls, name: str) -> str:
        if name not in RECIPES:
            raise ValueError(f"no recipe is called {name!r}. {suggest(name, RECIPES)}")
        return name

    @field_validator("learners")
    @classmethod
    def _suit_their_learners(cls, tables: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
        problems: dict[tuple[int | str, ...], str] = {}
        for name, table in tables.items():
            for key in table.keys() & {"learner", "inputs"}:
                problems[name, key] = "this key belongs in a [members.NAME] table."
            try:
                LEARNERS[name].model_validate(table | {"learner": name, "inputs": ["any"]})
            except InputError as error:
                problems[name,] = str(error)
            except ValidationError as error:
                problems |= {(name, *each["loc"]): each["msg"] for each in error.errors()}
        if problems:
            raise invalid(problems)
        return tables

    @model_validator(mode="after")
    def _parts_fit_together(self) -> Self:
        lists: dict[tuple[str, ...], list[str]] = {("use",): self.use or []}
        lists |= {("members", name, "inputs"): m.inputs for name, m in self.members.items()}
        problems: dict[tuple[int | str, ...], str] = {
            (*where, place): f"no modality is called {name!r}. {suggest(name, self.modalities)}"
            for where, names in lists.items()
            for place, name in enumerate(names)
            if name not in self.modalities
        }
        if not problems:
            if not self.team:
                problems["use",] = "no member reads these modalities. Add one that a member reads."
            for name, member in self.team.items():
                if mismatch := self._mismatch(member):
                    problems["members", name] = mismatch
        if self.evaluation.outer_folds and (self.corpus.fold or self.corpus.split):
            problems["evaluation", "outer_folds"] = "the corpus gives its own folds. Remove this."
        if problems:
            raise invalid(problems)
        return self

    def _mismatch(self, member: LearnerSettings) -> str | None:
        if member.takes != "images":
            return None
        if [self.modalities[name].kind for name in member.inputs] != ["images"]:
            return f"{member.learner} takes one modality of images. Name a `frames` one as input."
        if member.components or member.select:
            return f"{member.learner} reads whole images. Remove `components` and `select`."
        return None
