"""Extension points. A component is a settings schema plus the address of its implementation.

Schemas import nothing heavy, so an experiment is checked and planned without loading torch,
scikit-learn or openSMILE.
"""

import json
from collections.abc import Callable, Mapping
from functools import cache
from importlib.metadata import entry_points
from pkgutil import resolve_name
from typing import Any, ClassVar, Generic, Self, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails, InitErrorDetails, PydanticCustomError

from paretofuse.errors import InputError, suggest


class Settings(BaseModel):
    """A table of the experiment file. An unknown key is an error that offers the near match."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="wrap")
    @classmethod
    def _explain_errors(cls, data: Any, validate: Callable[[Any], Self]) -> Self:
        try:
            return validate(data)
        except ValidationError as error:
            raise invalid({e["loc"]: cls._explain(e) for e in error.errors()}) from None

    @classmethod
    def _explain(cls, error: ErrorDetails) -> str:
        match error["type"]:
            case "extra_forbidden":
                return f"unknown key. {suggest(str(error['loc'][-1]), cls.model_fields)}"
            case "missing":
                field = cls.model_fields[str(error["loc"][0])]
                return f"this key is required. {field.description or ''}".strip()
            case "explained" | "value_error":
                return error["msg"].removeprefix("Value error, ")
            case "too_short":
                return f"{error['msg']}.".replace(" after validation", "")
            case "list_type" | "tuple_type":
                return f"write a list, as in {json.dumps([error['input']], default=str)}."
        return f"{error['msg']}, not {error['input']!r}."


def invalid(messages: Mapping[tuple[int | str, ...], str]) -> ValidationError:
    """Return an error for a validator to raise, given a message for each key's location.

    Pydantic puts the enclosing keys before each location.
    """
    details = [
        InitErrorDetails(
            type=PydanticCustomError("explained", "{text}", {"text": text}), loc=where, input=None
        )
        for where, text in messages.items()
    ]
    return ValidationError.from_exception_data("experiment", details)


class Component(Settings):
    """The settings of an extractor, learner, search algorithm or fusion rule.

    A subclass declares its keys as pydantic fields, and sets the class variables below.

    Attributes
    ----------
    implementation : str
        The address "package.module:Name" of what `build` calls.
    libraries : tuple of str
        The other distributions that affect its results. Their versions enter the cache keys.
    shared_keys : frozenset of str
        The keys that all components of this kind have. The plan reads them, and the
        implementation is not given them.

    Examples
    --------
    >>> class Ratio(Component):
    ...     implementation = "fractions:Fraction"
    ...     numerator: int = 1
    ...     denominator: int = 2
    >>> Ratio(denominator=3).build()
    Fraction(1, 3)
    """

    implementation: ClassVar[str]
    libraries: ClassVar[tuple[str, ...]] = ()
    shared_keys: ClassVar[frozenset[str]] = frozenset()

    def arguments(self) -> dict[str, Any]:
        """Return the keyword arguments of the implementation.

        Returns
        -------
        dict
            Every field that is not in `shared_keys`, as a JSON value.
        """
        return self.model_dump(mode="json", exclude=set(self.shared_keys))

    @classmethod
    @cache
    def traits(cls) -> list[str]:
        """Return the class's flags that are set, such as `trained`. Stages branch on them."""
        return sorted(name for name in cls.__class_vars__ if getattr(cls, name, None) is True)

    def build(self) -> Any:
        """Import the implementation and call it with `arguments()`.

        Returns
        -------
        object
            The extractor, learner, algorithm or rule that these settings describe.
        """
        return resolve_name(self.implementation)(**self.arguments())


C = TypeVar("C", bound=Component)


class Catalog(Generic[C]):
    """The components of one kind by name, both built in and from plug-ins.

    Parameters
    ----------
    kind : plug-ins register under the entry point group `paretofuse.KIND`.
    key : the key by which a table of the experiment file names its component.
    built_in : each component's settings class, or that class's "module:Name" address.
    borrowed : names from another library, which are accepted but too many to list.
    """

    def __init__(
        self,
        kind: str,
        key: str,
        built_in: Mapping[str, type[C] | str],
        borrowed: dict[str, type[C]] | None = None,
    ) -> None:
        self.key, self._group = key, f"paretofuse.{kind}"
        self._known, self._borrowed = dict(built_in), borrowed or {}

    def names(self) -> list[str]:
        """Return the names of the built-in and the installed components."""
        return sorted({*self._known, *entry_points(group=self._group).names})

    def __getitem__(self, name: str) -> type[C]:
        if name in self._borrowed:
            return self._borrowed[name]
        if name not in self._known:
            for entry in entry_points(group=self._group, name=name):
                self._known[name] = entry.load()
        if name not in self._known:
            near = suggest(name, [*self.names(), *self._borrowed])
            raise InputError(f"no {self.key} is called {name!r}. {near}")
        schema = self._known[name]
        return resolve_name(schema) if isinstance(schema, str) else schema

    def build(self, name: str, arguments: Mapping[str, Any]) -> Any:
        """Return the implementation of the named component, built with these arguments."""
        return resolve_name(self[name].implementation)(**arguments)

    def parse(self, table: Any) -> Any:
        """Validate a table by the schema of the component that it names."""
        if not isinstance(table, dict):
            return table
        if self.key not in table:
            raise invalid({(self.key,): f"this key is required. {suggest('', self.names())}"})
        try:
            schema = self[str(table[self.key])]
        except InputError as error:
            raise invalid({(self.key,): str(error)}) from None
        return schema.model_validate(table)
