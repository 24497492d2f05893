"""How a stored job differs from a planned one, for `vos plan` and `vos gc` to say."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from vos_core.jobs.defaults import by_path, differing_paths
from vos_core.jobs.job import Job
from vos_core.planning.plan import Plan

ByKind = dict[tuple[str, str], list[Job]]  # by stage and label


class Differences:
    """Each job meets all others of its kind, so its settings are read and flattened only once."""

    def __init__(self, plan: Plan) -> None:
        self.store, self.planned = plan.graph.store, plan.graph.jobs
        self._old_settings: dict[str, dict[str, Any]] = {}
        self._new_settings: dict[str, dict[str, Any]] = {}

    def why_pending(self, job: Job) -> str:
        """By the most alike job that has finished, and that the plan no longer uses."""
        if not (replaced := self._replaced_by_kind[job.stage, job.label]):
            return "new"
        changed = _fewest(self._between(old, job) for old in replaced)
        return f"changed: {', '.join(changed)}" if changed else "follows a changed job"

    def from_the_plan(self, old: Job) -> list[str]:
        """From the most alike planned job; none if the plan has no job of its kind."""
        return _fewest(self._between(old, new) for new in self._planned_by_kind[old.stage, old.label])

    @cached_property
    def _planned_by_kind(self) -> ByKind:
        return _by_kind(self.planned.values())

    @cached_property
    def _replaced_by_kind(self) -> ByKind:
        return _by_kind(old for old in self.store.finished if old.name not in self.planned)

    def _between(self, old: Job, new: Job) -> list[str]:
        if old.name not in self._old_settings:
            self._old_settings[old.name] = dict(by_path(self.store.todays_settings(old)))
        if new.name not in self._new_settings:
            self._new_settings[new.name] = dict(by_path(new.settings))
        return [
            *differing_paths(self._old_settings[old.name], self._new_settings[new.name], new.at_default),
            *(f"parent {role}" for role, name in new.parents.items() if old.parents.get(role) != name),
            *(f"its data ({role})" for role, key in new.data.items() if old.data.get(role) != key and role != "code"),
            *dict.fromkeys(f"its input {read.path}" for read in self.store.changes(old.name)),
            *(["its code"] if (old.code, old.data.get("code")) != (new.code, new.data.get("code")) else []),
        ]


def _by_kind(jobs: Iterable[Job]) -> ByKind:
    kinds: ByKind = defaultdict(list)
    for job in jobs:
        kinds[job.stage, job.label].append(job)
    return kinds


def _fewest(differences: Iterable[list[str]]) -> list[str]:
    """Parents count towards it, but are not named."""
    return [name for name in min(differences, key=len, default=[]) if not name.startswith("parent ")]
