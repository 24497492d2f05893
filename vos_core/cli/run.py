"""The commands that the workflow's rules call."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from vos_core.cli.imports import heavy_imports

if TYPE_CHECKING:
    from vos_core.study.context import Context


def run(
    job_file: Annotated[Path, typer.Argument(help="A job.json from a study's results.")],
    threads: Annotated[int, typer.Option(min=1, help="CPU threads.")] = 1,
    scratch: Annotated[
        Path | None, typer.Option(help="Write here and record nothing: for trying changed code.")
    ] = None,
) -> None:
    """Run one job, or resume it. A finished job is never computed again."""
    from vos_core.study.execution import execute, open_job

    os.environ.update(dict.fromkeys(("OMP_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), str(threads)))
    context = open_job(job_file, threads, scratch)
    if "TORCHELASTIC_RUN_ID" in os.environ:
        _as_one_of_several(context)
    elif scratch:
        scratch.mkdir(parents=True, exist_ok=True)
        _on_leased_devices(context)
    else:
        execute(context, _on_leased_devices)


def publish(view_file: Annotated[Path, typer.Argument(help="A file under a study's views/.")]) -> None:
    """Write a table, or a cell's scores, from its frozen description."""
    from vos_core.files import read_json
    from vos_core.reporting.publish import publish
    from vos_core.study.receipts import write_receipt

    publish(read_json(view_file), view_file.absolute().parents[2])
    write_receipt(view_file)


def _on_leased_devices(context: "Context") -> None:
    from vos_core.study.devices import lease
    from vos_core.study.stages import STAGES

    stage = STAGES[context.job.stage]
    if not stage.on_device:
        return call_stage(context)
    count = context.site.compute.devices if stage.spans_devices else 1
    with lease(count):
        return call_stage(context) if count == 1 else _spawn(context, count)


def call_stage(context: "Context") -> None:
    import pkgutil

    from vos_core.cli.watch import watch
    from vos_core.study.stages import STAGES

    context.watch = lambda model, videos: watch(context, model, videos)
    with heavy_imports():
        function = pkgutil.resolve_name(STAGES[context.job.stage].function)
    function(context)


def _spawn(context: "Context", count: int) -> None:
    import subprocess

    from vos_core.errors import InputError
    from vos_core.files import read_json
    from vos_core.study.job import JOB_FILE

    torchrun = [sys.executable, "-P", "-m", "torch.distributed.run", "--standalone", f"--nproc-per-node={count}"]
    job = ["run", context.results / context.job.name / JOB_FILE, f"--scratch={context.folder}"]
    vos = ["--no-python", sys.executable, "-P", "-m", "vos_core", *job, f"--threads={max(1, context.threads // count)}"]
    (outcome_file := context.folder / "processes.json").unlink(missing_ok=True)
    failed = subprocess.run([*torchrun, *map(str, vos)]).returncode
    outcome = read_json(outcome_file) if outcome_file.exists() else {}
    if failed:
        raise InputError(outcome.get("cause", f"One of the {count} training processes failed; the log says why."))
    context.notes |= outcome | {"devices": count}


def _as_one_of_several(context: "Context") -> None:
    import torch
    from torch import distributed

    from vos_core.errors import InputError
    from vos_core.files import write_json
    from vos_core.models.hardware import find_device

    if (device := find_device()).type == "cuda":
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        call_stage(context)
    except InputError as error:
        context.notes["cause"] = str(error)
        raise
    finally:
        if distributed.get_rank() == 0:
            write_json(context.folder / "processes.json", context.notes)
    distributed.destroy_process_group()
