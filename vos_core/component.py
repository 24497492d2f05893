"""A component is whatever a paper ablates. It is chosen by name, and has typed settings of its own.

    class Focal(Loss):
        gamma: float = setting(2.0, "How far easy pixels are ignored.", ge=0)

That line is all it takes for `gamma` to be validated, keyed, swept, named by a column and documented.
"""

import inspect
import pkgutil
import sys
from annotationlib import Format, get_annotations
from collections.abc import Mapping
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any, get_type_hints

from pydantic import TypeAdapter

from vos_core.errors import InputError
from vos_core.kinds import class_path

Choice = str | dict[str, Any]  # a component's name, or its `name` and its settings


@dataclass(frozen=True)
class Setting:
    default: Any
    help: str
    training: bool = True
    kind: str | None = None
    limits: dict[str, Any] = field(default_factory=dict)

    def __get__(self, instance: object, owner: type) -> Any:
        if instance is None:
            return self
        if "_has_its_settings" in vars(instance):
            raise AttributeError  # a layer or a parameter has taken the setting's name, and torch looks that up itself
        return self.default


def setting(
    default: Any = ..., help: str = "", *, training: bool = True, kind: str | None = None, **limits: Any
) -> Any:
    """Declare a setting; without a default, a study must give it.

    With `training=False` only inference is given its value, so changing it retrains nothing. A setting with a `kind`
    is a Choice of that kind of component. `limits` are pydantic's: gt, ge, lt, le, multiple_of and so on.
    """
    return Setting(default, help, training, kind, limits)


class Component:
    """Its settings are its attributes, from the first line of `__init__` on. A subclass inherits them."""

    def __init__(self, **settings: Any) -> None:
        declared, owner = declared_settings(type(self)), type(self).__name__
        for name, value in settings.items():
            if name not in declared:
                raise InputError(f"{owner} has no setting '{name}'.")
            if vars(self).setdefault(name, value) != value:
                raise _set_in_code(owner, name, value, vars(self)[name])
        vars(self).update({name: getattr(self, name) for name in declared}, _has_its_settings=True)


def _set_in_code(owner: str, name: str, in_code: Any, in_study: Any) -> InputError:
    return InputError(
        f"{owner} sets {name} to {in_code} in its code, but the study says {in_study}, and its tables would too. "
        "Set it in the cell instead."
    )


def declared_settings(component: type) -> dict[str, Any]:
    """Name -> type."""
    types: dict[str, Any] = {}
    for parent in reversed(component.__mro__):
        if names := [name for name, value in vars(parent).items() if isinstance(value, Setting)]:
            # Only the settings' are evaluated: others may name what is imported for type checkers alone.
            annotations = get_annotations(parent, format=Format.FORWARDREF)
            own = SimpleNamespace(__annotations__={name: annotations.get(name, Any) for name in names})
            types |= get_type_hints(own, vars(sys.modules[parent.__module__]), include_extras=True)
    return types


def name_of(choice: Choice) -> str:
    return choice if isinstance(choice, str) else choice["name"]


def create(kind: str, choice: Choice, *arguments: Any) -> Any:
    """The component that a job's settings describe. `arguments` are what its kind's constructor takes."""
    settings = {} if isinstance(choice, str) else {key: value for key, value in choice.items() if key != "name"}
    return instantiate(class_path(kind, name_of(choice)), settings, *arguments)


def instantiate(path: str, settings: Mapping[str, Any], *arguments: Any) -> Any:
    """A setting that is not declared is a keyword argument of the constructor."""
    component = pkgutil.resolve_name(path)
    if not isinstance(component, type) or not (declared := declared_settings(component)):
        return component(*arguments, **settings)
    values = {
        name: TypeAdapter(declared[name]).validate_python(value) if name in declared else value
        for name, value in settings.items()
    }
    instance = component.__new__(component)  # type: ignore[call-overload]
    vars(instance).update({name: value for name, value in values.items() if name in declared})
    parameters = inspect.signature(instance.__init__, annotation_format=Format.FORWARDREF).parameters
    instance.__init__(
        *arguments, **{name: v for name, v in values.items() if name in parameters or name not in declared}
    )
    ours = next((parent for parent in component.__mro__ if parent.__module__.startswith("vos_core.")), object)
    for name in values.keys() & declared_settings(ours).keys():  # notes and labels say what these mean
        if isinstance(now := vars(instance).get(name), int | float | str) and now != values[name]:
            raise _set_in_code(component.__name__, name, now, values[name])
    return instance
