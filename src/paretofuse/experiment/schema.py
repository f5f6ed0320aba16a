"""The schema of the experiment file, with its defaults and the checks across its tables."""

from collections.abc import Iterator
from functools import cached_property
from typing import Annotated, Any, Self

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
from paretofuse.errors import InputError, refuse_credentials, suggest
from paretofuse.evolution.catalog import ALGORITHMS, WRAPPERS, SearchSettings
from paretofuse.experiment.protocol import (
    CorpusSettings,
    EvaluationSettings,
    Location,
    TargetSettings,
)
from paretofuse.experiment.recipes import RECIPES, Recipe, at_level, default_recipe
from paretofuse.features.catalog import EXTRACTORS, ExtractorSettings
from paretofuse.fusion.catalog import RULES, RuleSettings
from paretofuse.learners.catalog import LEARNERS, LearnerSettings
from paretofuse.learners.sklearn_names import ADDRESSES, classifier_problems
from paretofuse.targets.classes.settings import ClassSettings
from paretofuse.targets.events.settings import EventSettings


def _check_name(name: str) -> str:
    if not name.replace("-", "").replace("_", "").isalnum():
        raise ValueError("a name may hold only letters, digits, - and _.")
    return name


def _check_not_reserved(name: str) -> str:
    if name in ("model", "fusion"):
        raise ValueError(f"the store keeps the experiment's {name} under this name. Use another.")
    return name


Name = Annotated[str, AfterValidator(_check_name)]
ModalityName = Annotated[Name, AfterValidator(_check_not_reserved)]
Modality = Annotated[SerializeAsAny[ExtractorSettings], BeforeValidator(EXTRACTORS.parse)]
Member = Annotated[SerializeAsAny[LearnerSettings], BeforeValidator(LEARNERS.parse)]


class Experiment(Settings):
    """A validated experiment file. Each field is one of its top-level keys or tables."""

    name: str = Field(
        min_length=1,
        max_length=200,
        description="Names the run, its report and its versions; by default the file's name. "
        "In a store it belongs to [one project](versions.md#one-name-one-project).",
    )
    recipe: str = Field(
        description="The members, rule and metric: `auto`, `compact`, `baseline`, `paper` or "
        "`detector`. The default is `auto`, but `baseline` with `[members]` and "
        "`detector` with `[events]`."
    )
    seed: int = Field(
        0,
        ge=0,
        lt=2**32,
        description="Seeds the searches and the networks. Folds do not depend on it.",
    )
    use: list[str] | None = Field(
        None, min_length=1, description="The modalities to use; all by default."
    )
    corpus: CorpusSettings = Field(description="Add a [corpus] table.")
    events: EventSettings | None = Field(
        None, description="With this table, the task is to find events in long recordings."
    )
    modalities: dict[ModalityName, Modality] = Field(
        min_length=1, description="Add [modalities.NAME]."
    )
    members: dict[Name, Member] = Field(
        {},
        description="Members to train in place of the recipe's, which then gives only the "
        "default rule and metric.",
    )
    learners: dict[str, dict[str, Any]] = Field(
        {},
        description="Settings for every member with that learner. A key in `[members.NAME]` "
        "outranks them.",
    )
    search: Annotated[SerializeAsAny[SearchSettings], BeforeValidator(ALGORITHMS.parse)] = Field(
        description="How subsets of features and ensembles are searched for."
    )
    fusion: Annotated[SerializeAsAny[RuleSettings], BeforeValidator(RULES.parse)] = Field(
        description="How the members' decisions are fused."
    )
    evaluation: EvaluationSettings = Field(description="The folds and the metric.")
    sweep: dict[str, Any] = Field(
        {},
        description="The dotted keys that `paretofuse sweep` varies, each with its values. "
        "`run` leaves it aside.",
    )

    @cached_property
    def target_settings(self) -> TargetSettings:
        """The table that says what is predicted. Only here is a target chosen."""
        return self.events or ClassSettings()

    @property
    def target(self) -> str:
        """The name of what is predicted."""
        return self.target_settings.target

    @cached_property
    def used(self) -> dict[str, ExtractorSettings]:
        """The modalities that some member reads, by name."""
        read = {name for member in self.ensemble.values() for name in member.inputs}
        return {name: self.modalities[name] for name in sorted(read)}

    @cached_property
    def ensemble(self) -> dict[str, LearnerSettings]:
        """The members by name: the file's own, or else the recipe's."""
        allowed = sorted(set(self.use or self.modalities))
        own = {name: m.model_dump(exclude_unset=True) for name, m in self.members.items()}
        tables = own or RECIPES[self.recipe].members({n: self.modalities[n].kind for n in allowed})
        ensemble = {}
        for name, table in sorted(tables.items()):
            if inputs := [modality for modality in allowed if modality in table["inputs"]]:
                shared = self.learners.get(table["learner"], {})
                merged = shared | table if own else table | shared
                ensemble[name] = LEARNERS.parse(merged | {"inputs": inputs})
        level = "early" if self.fusion.architecture == "fct" else self.fusion.level
        return at_level(ensemble, level, self.learners.get("mid-level", {}))

    @model_validator(mode="before")
    @classmethod
    def _fill_in_defaults(cls, data: Any) -> Any:
        refuse_credentials(data, "A URL in the experiment file")
        data = {"recipe": default_recipe(data)} | data
        recipe: Recipe = RECIPES.get(str(data["recipe"]), RECIPES["baseline"])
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

    @field_validator("search")
    @classmethod
    def _has_a_wrapper(cls, search: SearchSettings) -> SearchSettings:
        name, known = search.learner, [*WRAPPERS, *ADDRESSES]
        if name not in known:
            raise invalid({("learner",): f"no wrapper is called {name!r}. {suggest(name, known)}"})
        if name in WRAPPERS and search.params:
            raise invalid({("params",): f"these are for a scikit-learn classifier, not {name}."})
        if name in ADDRESSES and (problems := list(classifier_problems(name, search.params))):
            raise invalid({("params", place): text for place, text in enumerate(problems)})
        return search

    @field_validator("learners")
    @classmethod
    def _suit_their_learners(cls, tables: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
        problems: dict[Location, str] = {}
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
        problems: dict[Location, str] = {
            (*where, place): f"no modality is called {name!r}. {suggest(name, self.modalities)}"
            for where, names in lists.items()
            for place, name in enumerate(names)
            if name not in self.modalities
        }
        if not problems:
            if not self.ensemble:
                problems["use",] = "no member reads these modalities. Add one that a member reads."
            problems.update(self._mismatches())
            problems.update(self.target_settings.conflicts(self))
        if self.evaluation.outer_folds and (self.corpus.fold or self.corpus.split):
            problems["evaluation", "outer_folds"] = "the corpus gives its own folds. Remove this."
        if self.evaluation.unit == "group" and not self.corpus.group_column:
            problems["evaluation", "unit"] = "there are no groups. Name them in corpus.group."
        if self.corpus.normalise and not self.corpus.group_column:
            problems["corpus", "normalise"] = "there are no groups. Name them in corpus.group."
        if problems:
            raise invalid(problems)
        return self

    def _mismatches(self) -> Iterator[tuple[Location, str]]:
        kinds = {name: modality.kind for name, modality in self.modalities.items()}
        for name, member in self.ensemble.items():
            if mismatch := member.mismatch(kinds):
                yield ("members", name), mismatch
        architecture = self.fusion.architecture
        if architecture != "ctd" and not any(member.window for member in self.ensemble.values()):
            text = f"{architecture} fuses windows, but no member has any. Give one a `window`."
            yield ("fusion", "architecture"), text
