"""A module's top-level statements, which are the units of a code key."""

import ast
import copy
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property

from vos_core.study.known_names import CLASS_HOOKS, DYNAMIC, DYNAMIC_ATTRIBUTES, FAMILIAR_LIBRARIES, is_among
from vos_core.study.sources import Module, names_bound, statements_in
from vos_core.study.syntax import Function, Meaning, is_docstring, is_harmless, local_names, side_effects


@dataclass(frozen=True, eq=False)
class Statement:
    module: Module
    node: ast.stmt
    _meanings: dict[bool, Meaning] = field(default_factory=dict)

    def meaning(self, keeps_prose: bool) -> Meaning:
        """A user's strings always count: they may be prompts."""
        drops_prose = self.module.is_ours and not keeps_prose
        if drops_prose not in self._meanings:
            self._meanings[drops_prose] = Meaning(self.module, self.node, drops_prose)
        return self._meanings[drops_prose]

    @cached_property
    def binds(self) -> set[str]:
        if isinstance(self.node, ast.Import | ast.ImportFrom):
            return {name for name, _ in self.module.bindings(self.node)}
        return {*names_bound(self.node), *local_names(ast.Module([self.node], []))}

    @cached_property
    def imports(self) -> list[str]:
        """The paths that it imports when its module is, and not only once a function is called."""
        nodes = [] if isinstance(self.node, Function | ast.ClassDef) else [self.node, *statements_in(self.node)]
        imports = (node for node in nodes if isinstance(node, ast.Import | ast.ImportFrom))
        return [path for node in imports for path in self.module.paths_imported(node)]

    @cached_property
    def defers_imports(self) -> bool:
        return getattr(self.node, "is_lazy", False) or "__lazy_modules__" in self.binds

    @cached_property
    def has_effects(self) -> bool:
        """Whether importing its module may change a job that never names it, as a monkeypatch does."""
        return not _only_defines(self.module, self.node) or self._is_seen_by_a_hook

    @cached_property
    def is_dynamic(self) -> bool:
        """Whether it may use definitions that it does not name. Our own code does so for components alone."""
        if self.module.is_ours:
            return False
        meaning = self.meaning(keeps_prose=True)
        paths = [path for name in meaning.names for path in _possible_paths(self.module, name)]
        calls = (node for node in ast.walk(self.node) if isinstance(node, ast.Call))
        return (
            any(is_among(path, DYNAMIC) for path in paths)
            or bool(meaning.attributes & DYNAMIC_ATTRIBUTES)
            or any(self.module.path_of(call.func) == "builtins.vars" and not call.args for call in calls)
            or self._is_seen_by_a_hook
        )

    @cached_property
    def bases(self) -> list[str]:
        bases = self.node.bases if isinstance(self.node, ast.ClassDef) else []
        return [self.module.path_of(base.value if isinstance(base, ast.Subscript) else base) for base in bases]

    @cached_property
    def _is_seen_by_a_hook(self) -> bool:
        """A class that may list its subclasses as they are defined."""
        if self.module.is_ours or not isinstance(self.node, ast.ClassDef):
            return False
        members = {name for member in self.node.body for name in names_bound(member)}
        return bool(self.node.keywords or members & CLASS_HOOKS)


@cache
def statements_of(module: Module) -> list[Statement]:
    return [Statement(module, node) for node in _run_on_import(module, module.tree.body)]


@cache
def statements_by_name(module: Module) -> dict[str, list[Statement]]:
    by_name: dict[str, list[Statement]] = {}
    for statement in statements_of(module):
        for name in statement.binds:
            by_name.setdefault(name, []).append(statement)
    return by_name


def is_familiar(path: str) -> bool:
    library = path.partition(".")[0]
    return library in FAMILIAR_LIBRARIES or library in sys.stdlib_module_names


def _run_on_import(module: Module, nodes: list[ast.stmt]) -> Iterator[ast.stmt]:
    """An import of several names becomes one for each, so that adding a name to it changes no key."""
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (copy.replace(node, names=[alias]) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            aliases = sorted(node.names, key=lambda alias: alias.name)
            yield from (copy.replace(node, names=[alias]) for alias in aliases)
        elif isinstance(node, ast.If) and _is_false_on_import(module, node.test):
            yield from _run_on_import(module, node.orelse)
        elif not is_docstring(node):
            yield node


def _is_false_on_import(module: Module, test: ast.expr) -> bool:
    return module.path_of(test) == "typing.TYPE_CHECKING" or ast.unparse(test) == "__name__ == '__main__'"


def _only_defines(module: Module, node: ast.stmt) -> bool:
    """In a user's module, any call may register something, or draw a random number."""
    evaluated: list[ast.AST]
    match node:
        case ast.Import() | ast.ImportFrom():
            return node.names[0].name != "*"
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            is_plain = all(is_harmless(module, decorator) for decorator in node.decorator_list)
            evaluated = [*node.decorator_list, node.args]
        case ast.ClassDef():
            is_plain = all(is_harmless(module, decorator) for decorator in node.decorator_list)
            is_plain &= module.is_ours or all(_only_defines(module, member) for member in node.body)
            evaluated = [*node.decorator_list, *node.bases]
        case ast.Assign() | ast.AnnAssign():
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            parts = [part for target in targets for part in ast.walk(target)]
            is_plain = not any(isinstance(part, ast.Attribute | ast.Subscript) for part in parts)
            evaluated = [node]
        case _:
            return is_docstring(node) or isinstance(node, ast.Pass | ast.TypeAlias)
    return is_plain and (module.is_ours or not any(side_effects(module, evaluated)))


def _possible_paths(module: Module, name: str) -> list[str]:
    first, dot, rest = name.partition(".")
    origins = [*module.imports.get(first, []), *(f"{star}.{first}" for star in module.imports.get("*", []))]
    return [f"{origin}{dot}{rest}" for origin in (*origins, f"builtins.{first}")]
