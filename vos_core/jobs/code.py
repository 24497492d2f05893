"""Hashes of the code that a job can run. docs/keys.md has the rules."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from vos_core.digests import digest
from vos_core.jobs.commands.repository import CodeCopy, Selection, read_file
from vos_core.jobs.reach import Reach
from vos_core.jobs.stages import STAGES
from vos_core.study.known_names import prefixes
from vos_core.study.sources import INSTALLED, PACKAGE, Module, Sources
from vos_core.study.syntax import source_digest

NO_CODE = digest({})


class Code:
    """One for each plan. It reads each file once, so that keys and snapshots agree even if one is edited meanwhile."""

    def __init__(self, method_folder: Path) -> None:
        self.sources = Sources(method_folder)
        self._hashes: dict[tuple[str, ...], str] = {}
        self._package: dict[str, bytes] = {}
        self._selected: dict[Selection, dict[str, int]] = {}
        self._file = cache(read_file)
        self.copies: dict[tuple[Path, frozenset[str]], CodeCopy] = {}  # of the repositories that commands run in

    def of_job(self, stage: str, classes: Sequence[str]) -> str:
        """`classes` are its components, each as `module:Class`."""
        if (stage, *classes) not in self._hashes:
            reach = self.reach(stage, classes)
            self._hashes[stage, *classes] = reach.digest() if reach.modules else NO_CODE
        return self._hashes[stage, *classes]

    def reach(self, stage: str, classes: Sequence[str]) -> Reach:
        keyed_by = STAGES[stage]
        entries = classes if keyed_by.only_fetches else [keyed_by.function, *keyed_by.handed, *classes]
        sources = self.sources.including(classes)
        for path in entries:
            sources.component(path)  # refuses one that is not there
        return Reach(sources, keyed_by.keeps_prose, [path.replace(":", ".") for path in entries])

    def of_modules(self, names: Sequence[str]) -> str:
        """Of these modules and all that they import, whole and word for word: for what is quick to make again."""
        return digest({module.name: source_digest(module.source) for module in _with_imports(self.sources, names)})

    def files_of(self, selection: Selection) -> dict[str, int]:
        """The size of each file that counts as a repository's code."""
        if selection not in self._selected:
            self._selected[selection] = {name: (selection.root / name).stat().st_size for name in selection.files()}
        return self._selected[selection]

    def copy_of(self, root: Path, names: frozenset[str], results: Path) -> CodeCopy:
        if (root, names) not in self.copies:
            self.copies[root, names] = CodeCopy({name: self._file(root / name) for name in sorted(names)}, results)
        return self.copies[root, names]

    def repositories(self, key: str) -> list[Path]:
        """The folders that have this code."""
        return sorted({root for (root, _), copy in self.copies.items() if copy.key == key})

    def whole_package(self) -> dict[str, bytes]:
        """What a launch copies for its jobs, by path: this package, and the user's modules with their imports."""
        for file in () if self._package else PACKAGE.rglob("*"):
            if file.is_file() and not {"__pycache__", "template"} & set(file.relative_to(PACKAGE).parts):
                self._package[file.relative_to(PACKAGE.parent).as_posix()] = self._read(file)
        read = [module.name for module in self.sources.loaded.values() if module and not module.is_ours]
        others = [module for module in _with_imports(self.sources.including(read), read) if not module.is_ours]
        files = self._package | {module.file: module.source for module in others}
        if installed := {module.name.partition(".")[0] for module in others if module.root != self.sources.folder}:
            files[INSTALLED] = "\n".join(sorted(installed)).encode()
        return files

    @property
    def roots(self) -> dict[str, Path]:
        """The folder from which each of the modules that were read is imported."""
        return {module.file: module.root for module in self.sources.loaded.values() if module}

    def _read(self, file: Path) -> bytes:
        name = ".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
        module = self.sources.module(name) if file.suffix == ".py" else None
        return module.source if module else file.read_bytes()


def _with_imports(sources: Sources, names: Sequence[str]) -> list[Module]:
    found: dict[str, Module] = {}
    waiting = list(names)
    while waiting:
        for name in prefixes(waiting.pop()):
            if name not in found and (module := sources.module(name)):
                found[name] = module
                waiting += [path for node in module.import_statements for path in module.paths_imported(node)]
    return list(found.values())
