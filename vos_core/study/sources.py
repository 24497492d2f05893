"""Python modules as text: their top-level definitions, and where each name comes from. Nothing is imported.

That is how planning knows a component's settings and code without importing torch.
"""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib.machinery import PathFinder
from importlib.util import resolve_name
from pathlib import Path

from vos_core.errors import InputError

PACKAGE = Path(__file__).resolve().parents[1]
INSTALLED = "installed-packages.txt"  # in a launch's copy of the code: those of its packages that are not the study's


@dataclass(frozen=True, eq=False)
class Module:
    name: str
    root: Path  # the folder that it is imported from
    file: str  # within that
    source: bytes

    @cached_property
    def tree(self) -> ast.Module:
        try:
            return parse(self.source)
        except SyntaxError as error:
            raise InputError(f"{self.file}, line {error.lineno}: {error.msg}") from None

    @cached_property
    def definitions(self) -> dict[str, list[ast.stmt]]:
        """The top-level statements that bind each name."""
        definitions: dict[str, list[ast.stmt]] = {}
        for statement in self.tree.body:
            for name in names_bound(statement):
                definitions.setdefault(name, []).append(statement)
        return definitions

    @cached_property
    def imports(self) -> dict[str, list[str]]:
        """Each imported name, wherever in the module, with the dotted paths that it stands for. `*` is one too."""
        imports: dict[str, list[str]] = {}
        for node in self.import_statements:
            for name, path in self.bindings(node):
                imports.setdefault(name, []).append(path)
        return imports

    @cached_property
    def import_statements(self) -> list[ast.Import | ast.ImportFrom]:
        return [node for node in statements_in(self.tree) if isinstance(node, ast.Import | ast.ImportFrom)]

    @cached_property
    def declared_global(self) -> set[str]:
        return {name for node in statements_in(self.tree) if isinstance(node, ast.Global) for name in node.names}

    @cached_property
    def is_ours(self) -> bool:
        return self.name.partition(".")[0] == "vos_core"

    def paths_imported(self, node: ast.Import | ast.ImportFrom) -> list[str]:
        """For each name in the statement, the dotted path that Python follows."""
        if isinstance(node, ast.Import):
            return [alias.name for alias in node.names]
        package = self.name if self.file.endswith("__init__.py") else self.name.rpartition(".")[0]
        if node.level > len(package.split(".")) * bool(package):
            return []
        origin = resolve_name("." * node.level + (node.module or ""), package)
        return [origin if alias.name == "*" else f"{origin}.{alias.name}" for alias in node.names]

    def bindings(self, node: ast.Import | ast.ImportFrom) -> list[tuple[str, str]]:
        """Each name that the statement binds, and the dotted path that it then stands for."""
        bindings = []
        for alias, path in zip(node.names, self.paths_imported(node), strict=False):
            if isinstance(node, ast.Import) and not alias.asname:  # `import a.b` binds a
                path = path.partition(".")[0]
            bindings.append((alias.asname or alias.name.partition(".")[0], path))
        return bindings

    def path_of(self, node: ast.AST) -> str:
        """`torch.nn.Module` for `nn.Module`, by this module alone. Empty if the node is no dotted name."""
        first, dot, rest = (dotted(node) or "").partition(".")
        origins = set(self.imports.get(first, []))
        if first in self.definitions or len(origins) > 1:
            return f"{self.name}.{first}{dot}{rest}"
        return first and f"{origins.pop() if origins else f'builtins.{first}'}{dot}{rest}"


@dataclass(frozen=True)
class Definition:
    module: Module
    name: str

    @property
    def path(self) -> str:
        return f"{self.module.name}.{self.name}"

    @property
    def statements(self) -> list[ast.stmt]:
        return self.module.definitions[self.name]


@dataclass(frozen=True, eq=False)
class Sources:
    """The modules of this package, of the study folder, and of the installed `packages` that hold a user's component.

    Each file is read once, so that settings, keys and snapshots agree even if it is edited meanwhile.
    """

    folder: Path
    packages: frozenset[str] = frozenset()
    loaded: dict[tuple[str, bool], Module | None] = field(default_factory=dict)

    def including(self, paths: Iterable[str]) -> Sources:
        """With the packages of these `module:Class` paths in reach too."""
        packages = {path.partition(":")[0].partition(".")[0] for path in paths}
        return Sources(self.folder, self.packages | packages, self.loaded)

    def module(self, name: str) -> Module | None:
        found = self._cached(name, installed=False)
        return found or (self._cached(name, installed=True) if name.partition(".")[0] in self.packages else None)

    def component(self, path: str) -> Definition | None:
        """Of a `module:Class`. None if the module gets it in a way that cannot be followed."""
        name, _, attribute = path.partition(":")
        if (module := self.including([path]).module(name)) is None:
            raise InputError(f"No module '{name}'. Put it in {self.folder}, or install it.")
        first = attribute.partition(".")[0]
        if not {first, "__getattr__"} & module.definitions.keys() and not {first, "*"} & module.imports.keys():
            raise InputError(f"{module.file} has no '{attribute}'.")
        return self.including([path]).find(f"{name}.{attribute}")

    def find(self, path: str, tried: frozenset[str] = frozenset()) -> Definition | None:
        """The top-level definition that a dotted path leads to or into, through any imports."""
        parts = path.split(".")
        for cut in range(len(parts) - 1, 0, -1):
            if path in tried or (module := self.module(".".join(parts[:cut]))) is None:
                continue
            name, rest = parts[cut], parts[cut + 1 :]
            if name in module.definitions:
                return Definition(module, name)
            is_submodule = rest and self.module(f"{module.name}.{name}")  # `*` would lead back into it without end
            stars = [] if is_submodule else module.imports.get("*", [])
            origins = [*module.imports.get(name, []), *(f"{star}.{name}" for star in stars)]
            for origin in origins:
                if found := self.find(".".join([origin, *rest]), tried | {path}):
                    return found
        return None

    def named_in(self, module: Module, nodes: Iterable[ast.AST]) -> list[Definition]:
        """The definitions that these parts of a module name."""
        names = dict.fromkeys(dotted(inner) for node in nodes for inner in ast.walk(node))
        return list(dict.fromkeys(found for name in names if name and (found := self.find(f"{module.name}.{name}"))))

    def reach(self, start: Iterable[Definition]) -> list[Definition]:
        """These definitions, and all that they name in turn."""
        reached: dict[str, Definition] = {}
        waiting = list(start)
        while waiting:
            if (definition := waiting.pop()).path not in reached:
                reached[definition.path] = definition
                waiting += self.named_in(definition.module, definition.statements)
        return list(reached.values())

    def _cached(self, name: str, installed: bool) -> Module | None:
        if (name, installed) not in self.loaded:
            self.loaded[name, installed] = self._load(name, installed)
        return self.loaded[name, installed]

    def _load(self, name: str, installed: bool) -> Module | None:
        package, stem = name.partition(".")[0], name.replace(".", "/")
        roots = [PACKAGE.parent if package == "vos_core" else self.folder]
        if (self.folder / INSTALLED).is_file() and package in (self.folder / INSTALLED).read_text().split():
            roots = roots if installed else []
        elif installed and (spec := PathFinder.find_spec(package)):
            roots = [Path(place).parent for place in spec.submodule_search_locations or [spec.origin or ""]]
        for root in roots:
            for file in (f"{stem}/__init__.py", f"{stem}.py"):
                if (root / file).is_file():
                    return _module(name, root, file, (root / file).read_bytes())
        return None


def names_bound(statement: ast.stmt) -> Iterator[str]:
    if isinstance(statement, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
        yield statement.name
    elif isinstance(statement, ast.TypeAlias):
        yield statement.name.id
    elif isinstance(statement, ast.Assign | ast.AnnAssign):
        targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
        parts = (part for target in targets for part in getattr(target, "elts", [target]))
        yield from (part.id for part in parts if isinstance(part, ast.Name))
    elif isinstance(statement, ast.If | ast.Try | ast.TryStar):
        yield from (name for inner in (*statement.body, *statement.orelse) for name in names_bound(inner))


def statements_in(block: ast.AST) -> Iterator[ast.AST]:
    """At any depth. It is several times quicker than `ast.walk`, as it enters no expression."""
    for part in ("body", "handlers", "orelse", "finalbody", "cases"):
        for statement in getattr(block, part, ()):
            yield statement
            yield from statements_in(statement)


def dotted(node: ast.AST) -> str | None:
    """`a.b.c`, if that is all that the node is."""
    if isinstance(node, ast.Attribute) and (owner := dotted(node.value)):
        return f"{owner}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else None


parse = cache(ast.parse)
_module = cache(Module)  # so that what is known of an unchanged file serves the next plan too
