"""Hashes of the code that a job runs, comments and formatting aside. Nothing is imported to find them."""

import ast
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from vos_core.errors import InputError
from vos_core.study.job import digest
from vos_core.study.recipe import METHODS
from vos_core.study.stages import STAGES, UNKEYED

PACKAGE = Path(__file__).resolve().parents[1]


class Code:
    """Reads each file once, so that keys and snapshots agree even if the file is edited meanwhile."""

    def __init__(self, method_folder: Path) -> None:
        self.method_folder = method_folder
        self.sources: dict[str, bytes] = {}  # by path within the import root
        self._hashes: dict[tuple[Any, ...], str] = {}

    def of_job(self, stage: str, settings: Mapping[str, Any]) -> str:
        return self.of_modules(job_modules(stage, settings), UNKEYED)

    def of_modules(self, modules: Sequence[str], unkeyed: Sequence[str] = ()) -> str:
        if (question := (*modules, None, *unkeyed)) not in self._hashes:
            found = self.closure(modules, unkeyed)
            self._hashes[question] = digest({name: _analyse(source)[0] for name, source in found.items()})
        return self._hashes[question]

    def closure(self, modules: Sequence[str], unkeyed: Sequence[str] = ()) -> dict[str, bytes]:
        """The modules, and what they import from their own packages or the study folder."""
        packages = {"vos_core", *(name.partition(".")[0] for name in modules)}
        found: dict[str, bytes] = {}
        waiting = list(modules)
        while waiting:
            name = waiting.pop()
            if name in found or (name not in modules and any(f"{name}.".startswith(f"{skip}.") for skip in unkeyed)):
                continue
            if (path := self._read(name, packages)) is None:
                if name in modules:
                    raise InputError(f"No module '{name}'. Put it in {self.method_folder}, or install it.")
                continue
            found[name] = self.sources[path]
            try:
                imports = _analyse(found[name])[1]
            except SyntaxError as error:
                raise InputError(f"{path}, line {error.lineno}: {error.msg}") from None
            package = Path(path).parent.parts
            waiting += [".".join((*package[: len(package) + 1 - level], *parts)) for level, parts in imports if level]
            waiting += [".".join(parts) for level, parts in imports if not level]
            waiting += [name.rpartition(".")[0]] if "." in name else []
        return found

    def whole_package(self) -> dict[str, bytes]:
        for file in PACKAGE.rglob("*"):
            if file.is_file() and not {"__pycache__", "template"} & set(file.relative_to(PACKAGE).parts):
                self.sources.setdefault(file.relative_to(PACKAGE.parent).as_posix(), file.read_bytes())
        return self.sources

    def _read(self, name: str, packages: set[str]) -> str | None:
        for root in self._roots(name.partition(".")[0], packages):
            for path in (f"{name.replace('.', '/')}/__init__.py", f"{name.replace('.', '/')}.py"):
                if path not in self.sources and (root / path).is_file():
                    self.sources[path] = (root / path).read_bytes()
                if path in self.sources:
                    return path
        return None

    def _roots(self, package: str, packages: set[str]) -> Iterator[Path]:
        if package == "vos_core":
            yield PACKAGE.parent
            return
        yield self.method_folder
        if package in packages and (spec := PathFinder.find_spec(package)):
            yield from (Path(place).parent for place in spec.submodule_search_locations or [spec.origin or ""])


def job_modules(stage: str, settings: Mapping[str, Any]) -> list[str]:
    if stage in ("download", "backbone"):  # keyed by the name or checksum of what they fetch
        return []
    modules = list(STAGES[stage].keyed_modules)
    if method := settings.get("model", {}).get("method") or settings.get("tracker"):
        modules.append(METHODS.get(method, method).partition(":")[0])
    return modules


@cache
def _analyse(source: bytes) -> tuple[str, list[tuple[int, list[str]]]]:
    """The hash of a module's meaning, and the (level, dotted parts) of all that it might import."""
    tree = ast.parse(source)
    imports = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imports += [(0, alias.name.split(".")) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            parts = node.module.split(".") if node.module else []
            imports += [(node.level, [*parts, alias.name]) for alias in node.names] + [(node.level, parts)]
    return digest(list(_tokens(tree))), imports


def _tokens(node: object) -> Iterable[str]:
    """The syntax tree less docstrings and empty fields, which are where Python versions differ."""
    if isinstance(node, list):
        for item in node:
            if not (isinstance(item, ast.Expr) and isinstance(item.value, ast.Constant)):
                yield from _tokens(item)
    elif isinstance(node, ast.AST):
        yield f"({type(node).__name__}"
        for name, value in ast.iter_fields(node):
            if value is not None and (inner := list(_tokens(value))):
                yield from (f"{name}=", *inner)
        yield ")"
    else:
        yield ascii(node)
