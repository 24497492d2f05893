"""The jobs of one run of Snakemake, in the user's terms: by cell and seed, and with the time left."""

import time
from datetime import timedelta
from functools import cached_property

from vos_core.files import read_json
from vos_core.jobs.job import RECORD
from vos_core.jobs.status import cells_of_jobs, job_status, score_text
from vos_core.planning.plan import Plan
from vos_core.planning.terminal.time_left import in_words, seconds_left, shared_durations, work_left


class Progress:
    def __init__(self, plan: Plan, names: set[str], cells: set[str], on_cluster: bool) -> None:
        self.plan, self.on_cluster = plan, on_cluster
        self.jobs = {name: job for name, job in plan.graph.jobs.items() if name in names}
        self.cells = cells_of_jobs(plan, cells)
        self.started: dict[str, float | None] = {}  # unfinished jobs: since when each runs; None while it is queued
        self.seconds: dict[str, float] = {}  # of the finished ones
        self.failed: set[str] = set()
        self.slurm_ids: dict[str, str] = {}
        self.most_at_once = 1
        self.stage_width = max((len(job.stage) for job in self.jobs.values()), default=0)
        self.cells_width = max((len(self.cells[name]) for name in self.jobs), default=0)

    def start(self, name: str) -> None:
        self.failed.discard(name)
        self.slurm_ids.pop(name, None)
        self.started[name] = None if self.on_cluster else time.monotonic()

    def fail(self, name: str) -> None:
        self.started.pop(name, None)
        self.failed.add(name)

    def finish(self, name: str) -> str:
        """Returns the line that says so."""
        since, record = self.started.pop(name, None), read_json(self.plan.results / name / RECORD)
        with_start = (time.monotonic() - since if since else 0) / (1 + len(record.get("computed_with", ())))
        self.seconds[name] = max(record["seconds"], with_start)
        took = f"in {timedelta(seconds=round(self.seconds[name]))}"
        outcome = score_text(self.plan, name) if self.jobs[name].stage == "score" else took
        count = f"{len(self.seconds)}/{len(self.jobs)}".rjust(2 * len(str(len(self.jobs))) + 1)
        return f"[{count}] {self.title(name)}  {outcome:<10}  {self.now()[1]}".rstrip()

    def title(self, name: str) -> str:
        return f"{self.jobs[name].stage:<{self.stage_width}}  {self.cells[name]:<{self.cells_width}}"

    def under_way(self) -> list[str]:
        if len(self.seconds) == len(self.jobs):
            return ["Writing the tables and the other outputs."]
        lines, time_left = self.now()
        counts = [f"{len(self.seconds)} of {len(self.jobs)} jobs are done"]
        counts += [f"{len(self.failed)} failed"] if self.failed else []
        return [*lines, ", ".join(filter(None, [*counts, time_left])) + "."]

    def now(self) -> tuple[list[str], str]:
        """A line for each running job, and the time that all still need."""
        lines, durations, left = [], dict(self.seconds), {}
        for name, since in self.started.items():
            status = job_status(self.plan, name)
            if since is None and status.state != "running":
                continue
            since = self.started[name] = since or time.monotonic()
            details = [status.progress]
            if status.seconds_left:
                left[name] = status.seconds_left
                durations[name] = time.monotonic() - since + status.seconds_left
                details.append(f"{timedelta(seconds=status.seconds_left)} left")
            details.append(f"SLURM job {self.slurm_ids[name]}" if name in self.slurm_ids else "")
            lines.append(f"  {self.title(name)}  {', '.join(filter(None, details)) or 'running'}")
        self.most_at_once = max(self.most_at_once, len(lines))
        inferring = {name: durations[name] for name in left if self.jobs[name].stage == "infer"}
        if inferring and (siblings := self._taken_along()):
            durations |= shared_durations(inferring, siblings)
        if queued := len(self.started) - len(lines):
            lines.append(f"  {queued} in the queue")
        possible = {name: job for name, job in self.jobs.items() if self.failed.isdisjoint(self._lineages[name])}
        if possible.keys() <= self.seconds.keys():
            return lines, ""
        durations = {name: seconds for name, seconds in durations.items() if name in possible}
        seconds = seconds_left(possible, self._work, durations, left, self.most_at_once)
        return lines, "" if seconds is None else f"about {in_words(seconds)} left"

    def _taken_along(self) -> list[str]:
        """The inference jobs that run although Snakemake has not started them: see jobs/siblings.py."""
        unstarted = self.jobs.keys() - self.started.keys() - self.seconds.keys()
        return [name for name in unstarted if self.jobs[name].stage == "infer" and self.plan.is_running(name)]

    @cached_property
    def _work(self) -> dict[str, float]:
        return work_left(self.plan, list(self.jobs))

    @cached_property
    def _lineages(self) -> dict[str, list[str]]:
        return {name: self.plan.graph.lineage(name) for name in self.jobs}
