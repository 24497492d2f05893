"""The settings that a component declares, read from its source: `setting(...)` lines and constructor keywords."""

import ast
import builtins
import inspect
import pkgutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Annotated, Any

from pydantic import ConfigDict, Field, PydanticUserError, TypeAdapter, ValidationError

from vos_core.component import Setting, setting
from vos_core.errors import InputError
from vos_core.kinds import KINDS
from vos_core.study.constructors import arguments_given, call_of_parent, constructor_of, is_dataclass
from vos_core.study.sources import Definition, Module, Sources, dotted, names_bound

IMPORTABLE = ("pydantic", "annotated_types", "vos_core.component", "vos_core.study")  # besides the standard library
PLAIN_BASES = ("object", "ABC", "Generic", "Module")  # from libraries, and known to take no settings


@dataclass(frozen=True)
class Declared:
    setting: Setting
    type: Any
    owner: str  # the dotted path of the class that first declares it
    is_required: bool
    has_new_default: bool = False  # a subclass's

    @property
    def has_default(self) -> bool:
        return self.setting.default is not ...

    def with_default(self, default: Any) -> Declared:
        is_new = self.has_new_default or default != self.setting.default
        return replace(self, setting=replace(self.setting, default=default), is_required=False, has_new_default=is_new)

    @cached_property
    def adapter(self) -> TypeAdapter[Any]:
        limited = Annotated[self.type, Field(**self.setting.limits)]  # type: ignore[name-defined]
        return TypeAdapter(limited, config=ConfigDict(ser_json_inf_nan="constants"))


@dataclass
class Declaration:
    help: str = ""
    settings: dict[str, Declared] = field(default_factory=dict)
    ancestors: list[str] = field(default_factory=list)  # dotted paths, itself first
    is_whole: bool = False  # whether all of its ancestors could be read
    takes_any_keyword: bool = True


class Unreadable(Exception):
    """An expression that only importing its module would give a value."""


@lru_cache(maxsize=256)
def declaration_of(path: str, sources: Sources, arguments: int = 0) -> Declaration:
    """Of a `module:Class` whose constructor takes so many arguments before its settings."""
    definition, sources = sources.component(path), sources.including([path])
    if definition is None or "." in path.partition(":")[2]:
        return Declaration()
    if isinstance(function := definition.statements[-1], ast.FunctionDef):  # it makes the component
        keywords = dict(_keywords(function, arguments, definition, sources))
        return Declaration(_summary(function), keywords, takes_any_keyword=function.args.kwarg is not None)
    classes, is_whole = _classes(definition, sources)
    declaration = Declaration(ancestors=[each.path for each, _ in classes], is_whole=is_whole)
    declaration.help = _summary(classes[0][1]) if classes else ""
    for owner, node in reversed(classes):
        _add_settings(declaration.settings, owner, node, sources)
        _add_defaults_of_keywords(declaration.settings, owner, node, sources)
    _add_keywords(declaration, classes, arguments, sources)
    return declaration


def _classes(definition: Definition, sources: Sources) -> tuple[list[tuple[Definition, ast.ClassDef]], bool]:
    """The class and its ancestors, each before its own bases; and whether that is all of them."""
    if not isinstance(node := definition.statements[-1], ast.ClassDef):
        return [], False
    classes = [(definition, node)]
    is_whole = all(is_dataclass(each, definition.module) for each in node.decorator_list)  # others may do anything
    for base in node.bases:
        name = dotted(base.value if isinstance(base, ast.Subscript) else base) or ""
        parent = sources.find(f"{definition.module.name}.{name}")
        if parent is None or parent == definition:
            is_whole &= name.rpartition(".")[2] in PLAIN_BASES
        else:
            inherited, is_readable = _classes(parent, sources)
            classes = [each for each in classes if each not in inherited] + inherited
            is_whole &= is_readable
    return classes, is_whole


def _add_settings(settings: dict[str, Declared], owner: Definition, node: ast.ClassDef, sources: Sources) -> None:
    for statement in (each for each in node.body if isinstance(each, ast.Assign | ast.AnnAssign) and each.value):
        assert statement.value is not None
        for name in names_bound(statement):
            inherited = settings.get(name)
            if not (inherited or _calls_setting(statement.value, owner.module, sources)):
                continue
            try:
                value = _evaluate(statement.value, owner.module, sources)
                kind = (
                    _evaluate(statement.annotation, owner.module, sources) if hasattr(statement, "annotation") else Any
                )
            except Unreadable as error:
                raise InputError(
                    f"{owner.module.file}, line {statement.lineno}: planning reads the setting {name} without "
                    f"importing the module, and so cannot know {error}. Use plain types and values there."
                ) from None
            if inherited is None:
                settings[name] = Declared(value, kind, owner.path, value.default is ...)
            elif isinstance(value, Setting):
                is_new = inherited.with_default(value.default).has_new_default and value.default is not ...
                settings[name] = Declared(value, kind, inherited.owner, value.default is ..., is_new)
            else:
                settings[name] = inherited.with_default(value)
            if fault := _fault_in(settings[name]):
                raise InputError(f"{owner.module.file}, line {statement.lineno}: the setting {name} {fault}.")


def _fault_in(declared: Declared) -> str | None:
    if declared.setting.kind not in (None, *KINDS):
        return f"has the kind '{declared.setting.kind}'. The kinds are {', '.join(KINDS)}"
    if unknown := declared.setting.limits.keys() - inspect.signature(Field).parameters.keys():
        return f"has {min(unknown)}=, which is neither `training`, `kind`, nor a limit such as gt or le"
    try:
        adapter = declared.adapter
        if declared.has_default:
            adapter.dump_python(adapter.validate_python(declared.setting.default), mode="json")
    except ValidationError as error:
        return f"does not allow its own default, {declared.setting.default!r}: {error.errors()[0]['msg']}"
    except TypeError, ValueError, PydanticUserError:
        return "has a type or a limit that no value in a study file can meet. Use plain types and values"
    return None


def _add_defaults_of_keywords(
    settings: dict[str, Declared], owner: Definition, node: ast.ClassDef, sources: Sources
) -> None:
    """A keyword that is named as a declared setting is that setting, so its default is a new default."""
    constructor = constructor_of(node, owner.module)
    for name, keyword in _keywords(constructor, 1, owner, sources) if constructor else ():
        if name in settings and keyword.has_default and keyword.setting.default is not None:
            settings[name] = settings[name].with_default(keyword.setting.default)


def _add_keywords(
    declaration: Declaration, classes: list[tuple[Definition, ast.ClassDef]], arguments: int, sources: Sources
) -> None:
    """Those of its constructor; and, if that hands on `**keywords`, those of its parent's that it leaves open."""
    declaration.takes_any_keyword = not declaration.is_whole
    skipped, fixed = 1 + arguments, set[str | None]()
    for owner, node in classes:
        if owner.path.startswith("vos_core.") or not (constructor := constructor_of(node, owner.module)):
            continue
        keywords = {name: each for name, each in _keywords(constructor, skipped, owner, sources) if name not in fixed}
        declaration.settings = keywords | declaration.settings
        if not (call := call_of_parent(constructor)):
            declaration.takes_any_keyword = constructor.args.kwarg is not None
            return
        skipped = max(1 + arguments, arguments_given(call))
        fixed |= {keyword.arg for keyword in call.keywords}


def _calls_setting(value: ast.expr, module: Module, sources: Sources) -> bool:
    called = sources.find(f"{module.name}.{dotted(value.func)}") if isinstance(value, ast.Call) else None
    return called is not None and called.path == f"{setting.__module__}.{setting.__name__}"


def _keywords(
    function: ast.FunctionDef, skipped: int, owner: Definition, sources: Sources
) -> Iterator[tuple[str, Declared]]:
    """Unlike a declared setting, a keyword may have a type or a default that we cannot read."""
    signature = function.args
    positional = [*signature.posonlyargs, *signature.args]
    defaults = [*[None] * (len(positional) - len(signature.defaults)), *signature.defaults]
    parameters = [*zip(positional, defaults, strict=True)][skipped:]
    for parameter, default in (*parameters, *zip(signature.kwonlyargs, signature.kw_defaults, strict=True)):
        kind: Any = Any
        with suppress(Unreadable, PydanticUserError):
            if parameter.annotation:
                TypeAdapter(annotation := _evaluate(parameter.annotation, owner.module, sources))
                kind = annotation
        value = default.value if isinstance(default, ast.Constant) and not isinstance(default.value, bytes) else ...
        yield parameter.arg, Declared(Setting(value, ""), kind, owner.path, is_required=default is None)


def _summary(node: ast.ClassDef | ast.FunctionDef) -> str:
    return " ".join((ast.get_docstring(node) or "").partition("\n\n")[0].split())


def _evaluate(expression: ast.expr, module: Module, sources: Sources, within: tuple[Definition, ...] = ()) -> Any:
    """`within` are the definitions that wait for its value: a `type` alias may name itself."""
    names = {node.id for node in ast.walk(expression) if isinstance(node, ast.Name)}
    values = {name: _value_of(name, module, sources, within) for name in names}
    try:
        return eval(compile(ast.Expression(expression), module.file, "eval"), values)
    except Exception as error:  # it is the user's expression, so anything may be wrong with it
        raise Unreadable(f"{ast.unparse(expression)} ({error})") from None


def _value_of(name: str, module: Module, sources: Sources, within: tuple[Definition, ...]) -> Any:
    definition = sources.find(f"{module.name}.{name}")
    for path in [definition.path] if definition else module.imports.get(name, []):
        if path.partition(".")[0] in sys.stdlib_module_names or path.startswith(IMPORTABLE):
            return pkgutil.resolve_name(path)
    statements = definition.statements if definition and definition not in within else []
    if definition and len(statements) == 1 and (value := getattr(statements[0], "value", None)):
        return _evaluate(value, definition.module, sources, (*within, definition))
    if definition is None and name not in module.imports and hasattr(builtins, name):
        return getattr(builtins, name)
    raise Unreadable(name)
