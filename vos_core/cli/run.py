"""The commands that the workflow's rules call."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from vos_core.cli.imports import heavy_imports
from vos_core.cli.processes import as_one_of_several, require_cuda, spawn

if TYPE_CHECKING:
    from vos_core.jobs.context import Context


def run(
    job_file: Annotated[Path, typer.Argument(help="A job.json from a study's results.")],
    threads: Annotated[int, typer.Option(min=1, help="CPU threads.")] = 1,
    scratch: Annotated[
        Path | None, typer.Option(help="Write here and record nothing: for trying changed code.")
    ] = None,
) -> None:
    """Run one job, or resume it. A finished job is never computed again."""
    from vos_core.jobs.allocator import keep_freed_memory
    from vos_core.jobs.execution import execute, execute_together, open_job
    from vos_core.jobs.siblings import assigned_siblings

    keep_freed_memory()
    os.environ.update(dict.fromkeys(("OMP_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), str(threads)))
    context = open_job(job_file, threads, scratch)
    if "TORCHELASTIC_RUN_ID" in os.environ:
        as_one_of_several(context, call_stage)
    elif scratch:
        scratch.mkdir(parents=True, exist_ok=True)
        _on_leased_devices(context)
    else:
        if siblings := assigned_siblings(context.job, context.results):
            execute_together([context, *(open_job(file, threads) for file in siblings)], _on_leased_devices)
        execute(context, _on_leased_devices)


def publish(publication_file: Annotated[Path, typer.Argument(help="A file under a study's views/.")]) -> None:
    """Write a table, or a cell's scores, from its frozen description."""
    from vos_core.files import read_json
    from vos_core.jobs.locks import hold
    from vos_core.jobs.manifests import sources_of, verify_sources, write_manifest
    from vos_core.reporting.publish import publish

    publication, results = read_json(publication_file), publication_file.absolute().parents[2]
    with hold(publication_file.parent):  # two study folders may share these results
        sources = sources_of(publication_file.name, publication, results)
        verify_sources(publication, results)
        publish(publication, results)
        write_manifest(publication_file.parent, sources, publication["outputs"], results)


def _on_leased_devices(context: Context) -> None:
    from vos_core.jobs.gpu_leases import lease
    from vos_core.jobs.stages import STAGES

    stage = STAGES[context.job.stage]
    if not stage.on_device:
        return call_stage(context)
    count = context.setup.compute.devices if stage.spans_devices else 1
    with lease(count, context.setup.compute.jobs_per_gpu) as leased:
        if leased:
            require_cuda()
        return call_stage(context) if count == 1 else spawn(context, count)


def call_stage(context: Context) -> None:
    import pkgutil

    from vos_core.cli.watch import watch
    from vos_core.jobs.recorder import record_reads
    from vos_core.jobs.stages import STAGES

    context.watch = lambda model, videos: watch(context, model, videos)
    with heavy_imports():
        function = pkgutil.resolve_name(STAGES[context.job.stage].function)
    with record_reads(context):
        function(context)
