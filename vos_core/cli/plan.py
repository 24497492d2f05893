"""`vos plan`: what will run and why, and what it costs."""

import time
from datetime import timedelta
from typing import TYPE_CHECKING, Annotated

import typer

from vos_core.cli.imports import heavy_imports
from vos_core.cli.options import Configfiles, Overrides, mention_last_study, plan_of

if TYPE_CHECKING:
    from vos_core.planning.estimate import Cost
    from vos_core.planning.plan import Plan


def plan(
    configfile: Configfiles = None,
    config: Overrides = None,
    probe: Annotated[bool, typer.Option(help="Time a few steps and frames here, to estimate time and disk.")] = True,
    verbose: Annotated[
        bool, typer.Option("--verbose", help="List each job to run, and the cells that need it.")
    ] = False,
) -> None:
    """Show which jobs will run and why, and the time and disk that they need."""
    from vos_core.jobs.differences import Differences

    planned = plan_of(configfile, config)
    mention_last_study(planned, configfile, config)
    planned.freeze()
    jobs, differences = planned.graph.jobs, Differences(planned)
    reasons = {name: differences.why_pending(job) for name, job in jobs.items() if not planned.is_done(name)}
    costs = _costs(planned, list(reasons)) if probe and reasons else {}
    if verbose:
        cells_by_job = planned.cells_by_job()
        for name, reason in reasons.items():
            print(f"{name} ({reason}) is needed by {', '.join(cells_by_job.get(name, ['all cells']))}")
    _print_stages(planned, reasons, costs)
    print(_summary(len(planned.runs), len(jobs), len(reasons)))
    if costs:
        _print_total(planned, costs)


def _print_stages(planned: Plan, reasons: dict[str, str], costs: dict[str, Cost]) -> None:
    """`reasons` has why each unfinished job must run."""
    from rich.console import Console
    from rich.filesize import decimal
    from rich.table import Table

    from vos_core.jobs.stages import STAGES

    cells_by_job = planned.cells_by_job()
    cost_headings = ("total time", "disk") if costs else ()
    table = Table("stage", "jobs", "to run", "for cells", *cost_headings, "why they must run", box=None)
    for stage in STAGES:
        names = [name for name, job in planned.graph.jobs.items() if job.stage == stage]
        if not names:
            continue
        to_run = [name for name in names if name in reasons]
        cells = {cell for name in names for cell in cells_by_job.get(name, planned.runs)}
        row = [stage, str(len(names)), str(len(to_run)), str(len(cells))]
        if costs:
            row.append(_duration(sum(costs[name].seconds for name in to_run)))
            row.append(decimal(int(sum(costs[name].disk for name in to_run))))
        table.add_row(*row, "; ".join(sorted({reasons[name] for name in to_run})))
    Console(markup=False).print(table)


def _summary(cells: int, jobs: int, to_run: int) -> str:
    need = f"1 cell needs {jobs} jobs" if cells == 1 else f"{cells} cells need {jobs} jobs"
    if to_run == 0:
        return f"{need}; all are finished."
    return f"{need}; none is finished." if to_run == jobs else f"{need}; {jobs - to_run} finished, {to_run} to run."


def _duration(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


def _costs(planned: Plan, jobs: list[str]) -> dict[str, Cost]:
    import sys

    from vos_core.jobs.allocator import keep_freed_memory
    from vos_core.planning.estimate import Estimator
    from vos_core.planning.launch import job_threads

    keep_freed_memory()  # as jobs do
    sys.path.append(str(planned.graph.setup.method_folder))
    started = time.process_time()
    with heavy_imports():
        from vos_core.training.probe import MeasuredPace

    start_seconds = 1.3 * (time.process_time() - started)  # a job also starts Python, and ends it
    estimator = Estimator(planned, MeasuredPace(job_threads(planned), planned.study.compute.micro_batch, start_seconds))
    return {name: estimator.cost(planned.graph.jobs[name]) for name in jobs}


def _print_total(planned: Plan, costs: dict[str, Cost]) -> None:
    from rich.filesize import decimal

    from vos_core.data.cores import usable_cores
    from vos_core.jobs.gpu_leases import visible_devices
    from vos_core.models.hardware import find_device
    from vos_core.planning.launch import job_threads
    from vos_core.runtime.devices import describe

    seconds = sum(cost.seconds for cost in costs.values())
    at_once = max(1, usable_cores() // job_threads(planned))
    if gpus := len(visible_devices()):
        at_once = min(at_once, gpus * planned.study.compute.jobs_per_gpu)
    disk = decimal(int(sum(cost.disk for cost in costs.values())))
    print(
        f"The jobs to run add up to {_duration(seconds)} and need {disk} of disk. Running {at_once} at a time, they "
        f"take about {_duration(seconds / at_once)} here.\n"
        f"This is estimated from a few steps on {describe(find_device())}. It leaves out downloads, waiting in a "
        "queue, jobs that slow each other, outside trackers, and commands that have never run."
    )
