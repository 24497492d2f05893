"""The jobs of a study. Equal jobs are one job: that is all there is to sharing."""

from collections.abc import Callable, Sequence
from typing import Any

from vos_core.jobs.code import Code
from vos_core.jobs.defaults import paths_at_default, unmarked
from vos_core.jobs.job import Job
from vos_core.jobs.setup import Setup
from vos_core.jobs.store import Store

Choose = Callable[[Job], Job]  # today's job -> itself, or the finished one that `vos keep` puts in its place


class Graph:
    def __init__(self, store: Store, code: Code, setup: Setup, choose: Choose) -> None:
        self.store, self.results, self.code, self.setup, self.choose = store, store.results, code, setup, choose
        self.jobs: dict[str, Job] = {}  # parents come before their children
        self.kept: set[str] = set()  # those that other code than today's computed
        self.as_planned: dict[str, Job] = {}  # today's job for each, which a kept one only stands in for
        self._chosen: dict[str, str] = {}

    def add(
        self,
        stage: str,
        label: str,
        settings: dict[str, Any],
        parents: dict[str, str] | None = None,
        data: dict[str, str] | None = None,
        components: Sequence[dict[str, Any]] = (),
    ) -> str:
        code = self.code.of_job(stage, [component["class"] for component in components])
        facts: dict[str, Any] = {"components": list(components), "at_default": paths_at_default(settings)}
        job = Job(stage, label, unmarked(settings), parents or {}, data or {}, code, **facts)
        if job.name not in self._chosen:
            todays = self.store.current_revision(job)
            if (chosen := self.choose(todays)).name == todays.name:
                self.jobs.setdefault(todays.name, todays)
            else:
                self._add_kept(chosen)
            self._chosen[job.name], self.as_planned[chosen.name] = chosen.name, job
        return self._chosen[job.name]

    def lineage(self, name: str) -> list[str]:
        """The job and its ancestors, parents first. Those of a kept job may be gone."""
        parents = [parent for parent in self.jobs[name].parents.values() if parent in self.jobs]
        return list(dict.fromkeys([*(ancestor for parent in parents for ancestor in self.lineage(parent)), name]))

    def emptied(self, choose: Choose | None = None) -> Graph:
        setup = Setup(compute=self.setup.compute, method_folder=self.setup.method_folder, commit=self.setup.commit)
        return Graph(self.store, self.code, setup, choose or self.choose)

    def _add_kept(self, job: Job) -> None:
        for name in job.parents.values():
            if name not in self.jobs and self.store.is_done(name) and (parent := self.store.job(name)):
                self._add_kept(parent)
        self.jobs.setdefault(job.name, job)
        self.kept.add(job.name)
