"""What a running job's key covers, for the recorder: code that a plug-in gets at by other ways must be recorded."""

import pkgutil
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from vos_core.errors import InputError
from vos_core.jobs.code import Code
from vos_core.jobs.job import Job
from vos_core.jobs.reach import Reach
from vos_core.jobs.stages import UNKEYED
from vos_core.study.known_names import is_among
from vos_core.study.sources import Module
from vos_core.study.statements import statements_of

LOOKUP = "vos_core.lookup"  # an audit event


class Coverage:
    def __init__(self, job: Job, method_folder: Path) -> None:
        self.keyed = Code(method_folder).reach(job.stage, job.classes)
        self.files = {module.root / module.file for module in self.keyed.modules.values()}

    def used_by_file(self, file: Path) -> list[Path]:
        """The files of which this one, though in no key, uses more than the key holds. They may be imported already."""
        with suppress(OSError, InputError, ValueError):  # it is not there, or is no Python that can run
            return self._beyond_the_key(whole=[Module("<recorded>", file.parent, file.name, file.read_bytes())])
        return []

    def used_by_name(self, path: str) -> list[Path]:
        """Likewise for a `module:Class` that the plug-in looked up itself, as `create` does."""
        return self._beyond_the_key(entries=[path.replace(":", ".")])

    def _beyond_the_key(self, entries: Sequence[str] = (), whole: Sequence[Module] = ()) -> list[Path]:
        reach = Reach(self.keyed.sources, False, entries, whole)
        used = set(reach.statements)
        if reach.is_dynamic:  # it may be handed the name of anything that the user wrote
            used.update(*(statements_of(module) for module in self.keyed.modules.values() if not module.is_ours))
        modules = {statement.module for statement in used - self.keyed.statements}.difference(whole)
        return sorted(module.root / module.file for module in modules)


def is_unkeyed(module: str) -> bool:
    return is_among(module, UNKEYED)


@cache
def announce_lookups() -> None:
    """Python raises no event when it finds a name in a module that is imported already."""
    resolve_name = pkgutil.resolve_name

    def announced(name: str, **options: Any) -> Any:
        sys.audit(LOOKUP, name)
        return resolve_name(name, **options)

    pkgutil.resolve_name = announced
