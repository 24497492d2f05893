"""The time that a run still needs: each job's amount of work, at the pace of the jobs most like it in this run."""

from collections import defaultdict
from contextlib import suppress
from typing import Any

from vos_core.errors import InputError
from vos_core.jobs.job import Job
from vos_core.jobs.stages import STAGES
from vos_core.jobs.status import PREPARING
from vos_core.planning.estimate import Estimator
from vos_core.planning.plan import Plan


class WorkUnits:
    """A probe that measures nothing. Its unit is one object in one frame, in a forward pass."""

    start_seconds = 1.0  # so that no job is without work

    def step_seconds(self, settings: dict[str, Any], bptt: bool) -> float:
        return float(settings["train"]["batch"] * (15 if bptt else 6))  # a backward pass, and the clip's other frames

    def frame_seconds(self, settings: dict[str, Any], size: tuple[int, int], objects: float) -> float:
        return objects

    def decode_seconds(self, size: tuple[int, int]) -> float:
        return 0.1

    def weights_bytes(self, settings: dict[str, Any]) -> int:
        return 0


def work_left(plan: Plan, names: list[str]) -> dict[str, float]:
    estimator, work = Estimator(plan, WorkUnits()), dict.fromkeys(names, 1.0)
    for name in names:
        with suppress(InputError):  # faulty data is for the check to report
            work[name] = max(1.0, estimator.cost(plan.graph.jobs[name]).seconds)
    return work


def seconds_left(
    jobs: dict[str, Job], work: dict[str, float], durations: dict[str, float], left: dict[str, float], at_once: int
) -> float | None:
    """None until there is a pace to go by.

    `jobs` are the unfinished ones that this run needs and those that it has finished, parents first. `durations` has
    the whole seconds of each that is finished or reports its progress, and `left` what remains of those.
    """
    alike: dict[tuple[Any, ...], list[str]] = defaultdict(list)
    for name in durations:
        for kind in _kinds(jobs[name]):
            alike[kind].append(name)
    paces = {kind: sum(map(durations.__getitem__, of)) / sum(map(work.__getitem__, of)) for kind, of in alike.items()}
    total, ends = 0.0, {"": 0.0}  # when each would end if nothing but its parents held it up
    for name, job in jobs.items():
        pace = next((paces[kind] for kind in _kinds(job) if kind in paces), None)
        if pace is None and job.stage not in (*PREPARING, "score"):  # these are short beside the others
            return None
        seconds = left.get(name, 0) if name in durations else work[name] * (pace or 0)
        total += seconds
        ends[name] = seconds + max((ends.get(parent, 0) for parent in job.parents.values()), default=0)
    return max(total / at_once, *ends.values()) if durations else None


def shared_durations(durations: dict[str, float], siblings: list[str]) -> dict[str, float]:
    """Running inference jobs compute their siblings too. Each of them all counts with its share of the time."""
    jobs = len(durations) + len(siblings)
    shares = {name: seconds * len(durations) / jobs for name, seconds in durations.items()}
    return shares | {name: sum(durations.values()) / jobs for name in siblings}


def _kinds(job: Job) -> list[tuple[Any, ...]]:
    """From the jobs that are most like it to those that are least."""
    on_device, method = STAGES[job.stage].on_device, job.label.partition("-")[0]
    by_stage = [(job.stage, job.label), (job.stage, method), (job.stage,)]
    return [*by_stage, (on_device, method), (on_device,)] if on_device else by_stage


def in_words(seconds: float) -> str:
    """No more exact than an estimate is."""
    minutes = round(seconds / 60)
    if seconds < 100:
        return f"{max(5, 5 * round(seconds / 5))} s"
    if minutes < 100:
        return f"{minutes} min"
    return f"{minutes / 60:.1f} h" if minutes < 48 * 60 else f"{minutes / 60 / 24:.1f} days"
