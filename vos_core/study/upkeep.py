"""Looking after a results folder: setting work aside, finding what no cell uses, and keeping old code's results."""

from collections.abc import Iterable
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Any

from vos_core.errors import InputError
from vos_core.files import write_json
from vos_core.study.cells import flatten
from vos_core.study.graph import Graph
from vos_core.study.job import JOB_FILE, RECORD, Job, digest
from vos_core.study.plan import KEPT_CODE, Plan, make_plan
from vos_core.study.stages import STAGES

SET_ASIDE = "set-aside"


def stored_jobs(results: Path) -> dict[str, Job]:
    """Every job that was ever planned here."""
    jobs = (Job.load(file) for stage in STAGES for file in sorted(results.glob(f"{stage}/*/{JOB_FILE}")))
    return {job.name: job for job in jobs}


def finished_jobs(results: Path) -> list[Job]:
    """Newest first."""
    records = {results / name / RECORD: job for name, job in stored_jobs(results).items()}
    return [records[r] for r in sorted(filter(Path.exists, records), key=lambda r: r.stat().st_mtime, reverse=True)]


def graphs_in_use(plan: Plan) -> list[Graph]:
    """Running some of a study's tables or seeds, or leaving out test-dev, does not disown the rest."""
    jobs = stored_jobs(plan.results)
    seeds = {job.settings["seed"] for job in jobs.values() if {"seed", "model"} <= job.settings.keys()}
    whole = plan.study.model_copy(update={"tables": "all", "seeds": sorted(seeds | {*plan.study.seeds})})
    graphs = [plan.graph, make_plan(whole, plan.folder).graph]
    if any(job.settings.get("split") == "test-dev" and plan.is_done(name) for name, job in jobs.items()):
        graphs.append(make_plan(whole.model_copy(update={"test_dev": True}), plan.folder).graph)
    return graphs


def unused_folders(results: Path, graphs: list[Graph]) -> list[Path]:
    folders = [results / name for name in stored_jobs(results) if not any(name in graph.jobs for graph in graphs)]
    folders += sorted(results.glob(f"{SET_ASIDE}/*"))
    named = [path.resolve() for graph in graphs for path in graph.site.files.values()]  # a cell's `init` or `masks`
    return [folder for folder in folders if not any(path.is_relative_to(folder.resolve()) for path in named)]


def with_descendants(jobs: dict[str, Job], names: Iterable[str]) -> list[str]:
    """Parents before their children."""
    found = dict.fromkeys(names)
    while new := [name for name, job in jobs.items() if name not in found and found.keys() & job.parents.values()]:
        found |= dict.fromkeys(new)
    return sorted(found, key=lambda name: list(STAGES).index(jobs[name].stage))


def set_aside(results: Path, paths: Iterable[Path]) -> Path:
    folder = results / SET_ASIDE / f"{datetime.now():%Y%m%d-%H%M%S-%f}"
    for path in paths:
        target = folder / path.relative_to(results)
        target.parent.mkdir(parents=True, exist_ok=True)
        path.rename(target)
    return folder


def require_idle(plan: Plan, jobs: Iterable[str]) -> None:
    if running := [name for name in jobs if plan.is_running(name)]:
        raise InputError(f"{running[0]} is running. Wait for it, or stop it first.")
    if any(Path(".snakemake/locks").glob("*")):
        raise InputError("Snakemake is running here. Wait for it; or if it was killed, run `snakemake --unlock`.")


def why_pending(job: Job, finished: list[Job], plan: Plan) -> str:
    """How the job differs from the most alike one that has finished."""

    def parts(of: Job) -> dict[str, Any]:
        parents = {f"parent {role}": name for role, name in of.parents.items()}
        data = {f"its data ({role})": key for role, key in of.data.items()}
        return dict(flatten(of.settings)) | parents | data | {"its code": of.code}

    def differences(other: Job) -> list[str]:
        return [name for name, value in parts(job).items() if parts(other).get(name) != value]

    alike = [old for old in finished if (old.stage, old.label) == (job.stage, job.label)]
    replaced = [old for old in alike if old.name not in plan.graph.jobs]
    if not replaced:
        return "new"
    changed = min(map(differences, replaced), key=len)
    own = [name for name in changed if not name.startswith("parent ")]
    return f"changed: {', '.join(own)}" if own else "follows a changed job"


def keep_old_code(plan: Plan) -> Plan:
    """Let each changed piece of code stand in keys as the version whose results are here, and remember that."""

    def all_but_code(job: Job) -> str:
        return digest(asdict(job) | {"code": None})

    def finished_count(candidate: Plan) -> int:
        return sum(map(candidate.is_done, candidate.graph.jobs))

    old_code: dict[str, list[str]] = {}
    for job in finished_jobs(plan.results):
        old_code.setdefault(all_but_code(job), []).append(job.code)
    while True:
        # Data checks always run with today's code, which may know of a leak that the old code missed.
        pending = [job for name, job in plan.graph.jobs.items() if not plan.is_done(name) and job.stage != "check"]
        swaps = dict.fromkeys(
            (plan.graph.code.of_job(job.stage, job.settings), old)
            for job in pending
            for old in old_code.get(all_but_code(job), ())
        )
        candidates = (make_plan(plan.study, plan.folder, plan.graph.site.kept_code | {now: old}) for now, old in swaps)
        better = next((candidate for candidate in candidates if finished_count(candidate) > finished_count(plan)), None)
        if better is None:
            write_json(plan.results / KEPT_CODE, {"hashes": plan.graph.site.kept_code})
            return plan
        plan = better
