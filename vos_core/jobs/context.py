"""What a running job is handed: its folder, its parents' results, its data, and a way to report progress."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Any

from vos_core.data.video import Video
from vos_core.files import write_json
from vos_core.jobs.job import PROGRESS, Job
from vos_core.jobs.setup import Setup

REPORT_SECONDS = 5


@dataclass
class Context:
    job: Job
    results: Path
    setup: Setup
    folder: Path
    threads: int = 1
    watch: Callable[[Any, list[Video]], dict[str, float]] | None = None  # scores a model on held-out videos
    notes: dict[str, Any] = field(default_factory=dict)  # goes into the job's record
    siblings: list[Context] = field(default_factory=list)  # jobs that this process computes as well: siblings.py
    _first_report: tuple[float, int] | None = None
    _last_report: float = 0

    @property
    def settings(self) -> dict[str, Any]:
        return self.job.settings

    def parent(self, role: str) -> Path:
        return self.results / self.job.parents[role]

    def videos(self, role: str) -> list[Video]:
        return self.setup.places[self.job.data[role]].open(self.results)

    def file(self, role: str) -> Path:
        return self.setup.files[self.job.data[role]]

    def progress(self, done: int, total: int, unit: str, detail: str = "") -> None:
        now = time.monotonic()
        started, done_then = self._first_report = self._first_report or (now, done)
        if now - self._last_report < REPORT_SECONDS and done < total:
            return
        self._last_report = now
        pace = (now - started) / (done - done_then) if done > done_then else None
        left = None if pace is None else round(pace * (total - done))
        write_json(self.folder / PROGRESS, {"done": done, "total": total, "unit": unit, "seconds_left": left})
        remaining = "" if left is None else f", {timedelta(seconds=left)} left"
        print(f"{done}/{total} {unit}{remaining} {detail}".rstrip(), flush=True)
