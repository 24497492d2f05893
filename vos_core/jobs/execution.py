"""Running one job file: once only, with the code and data that its key stands for, and leaving a record."""

import errno
import os
import platform
import shutil
import socket
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache
from importlib import metadata
from pathlib import Path

from vos_core.errors import InputError
from vos_core.files import read_json, write_json
from vos_core.jobs.checksums import checksum_outputs, outputs_digest, verify_outputs
from vos_core.jobs.code import Code
from vos_core.jobs.context import Context
from vos_core.jobs.job import FAILURE, INVOCATION, JOB_FILE, LOCK, LOG, RECORD, Job, stamp
from vos_core.jobs.listings import listing_digest, listing_name
from vos_core.jobs.locks import hold
from vos_core.jobs.reads import Read, ReadChecker, add_read
from vos_core.jobs.set_aside import set_aside
from vos_core.jobs.setup import DataChanged, Setup

LIBRARIES = ("torch", "timm", "transformers", "numpy", "opencv-python-headless", "pillow", "snakemake")


def open_job(job_file: Path, threads: int, scratch: Path | None = None) -> Context:
    if not job_file.is_file():
        raise InputError(f"{job_file} does not exist. Planning writes a job.json for each job: run `vos plan`.")
    job, results = Job.load(job_file), job_file.absolute().parents[2]
    setup = Setup.load(results)
    sys.path += [
        str(setup.method_folder),
        str(Path.cwd()),
    ]  # what a plug-in imports by name is not in the launch's copy
    return Context(job, results, setup, scratch or results / job.name, threads)


def execute(context: Context, compute: Callable[[Context], None]) -> None:
    folder = context.folder
    with hold(folder):
        try:
            if not (folder / RECORD).exists():
                with _recording(context):
                    compute(context)
            stamp(folder)
        except Exception as error:
            full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
            advice = f"The disk that holds {folder} is full. Make room (`vos gc`), then run again: the job resumes."
            cause = advice if full else str(error) if isinstance(error, InputError) else repr(error)
            with suppress(OSError):
                lasting = isinstance(error, InputError)
                write_json(
                    folder / FAILURE, {"cause": cause, "lasts_through": os.environ.get(INVOCATION) if lasting else None}
                )
            if full:
                raise InputError(advice) from None
            raise


def execute_together(siblings: list[Context], compute: Callable[[Context], None]) -> None:
    """One call of `compute` serves them all. An error may be any one's, so it is left for `execute` to meet again."""
    try:
        with ExitStack() as stack:
            for folder in sorted(job.folder for job in siblings):  # all processes lock in one order
                stack.enter_context(hold(folder))
            if jobs := [job for job in siblings if not (job.folder / RECORD).exists()]:
                print(f"Computing together: {', '.join(job.job.name for job in jobs)}", flush=True)
                for job in jobs:
                    stack.enter_context(_recording(job, [other.job.name for other in jobs if other is not job]))
                compute(replace(jobs[0], siblings=jobs[1:]))
    except Exception as error:
        print(f"Each goes on alone, after {error!r}", flush=True)


@contextmanager
def _recording(context: Context, siblings: Sequence[str] = ()) -> Iterator[None]:
    job, setup, folder = context.job, context.setup, context.folder
    if (folder / FAILURE).exists() and INVOCATION in os.environ:
        # Retries are for jobs that were killed. One that diverged would only diverge again, at the same cost.
        failure = read_json(folder / FAILURE)
        if failure["lasts_through"] == os.environ[INVOCATION]:
            raise InputError(failure["cause"])
    _remove([folder / FAILURE, *folder.glob(".partial-*"), *folder.glob("masks/.partial-*")])
    code = Code(setup.method_folder).of_job(job.stage, job.classes)
    if code != job.code:
        raise InputError(
            f"The code has changed since {job.name} was planned, so its result would be mislabelled. "
            "Plan again, or give --scratch DIR to try this code without keeping the result."
        )
    if missing := [parent for parent in job.parents.values() if not (context.results / parent / RECORD).exists()]:
        raise InputError(f"{job.name} needs {missing[0]}, which has not finished. Run that first.")
    _check_inputs(context)
    started = time.monotonic()
    try:
        setup.verify(job, context.results)
        yield
        setup.verify(job, context.results)
    except DataChanged:  # whatever is here may have seen the changed data, so it must not be resumed from
        _start_anew(context)
        raise
    record = {
        "key": job.key,
        "finished": datetime.now(UTC).isoformat(),
        "seconds": (time.monotonic() - started) / (1 + len(siblings)),
        "computed_with": siblings,
        "outputs": checksum_outputs(folder),
        "code": code,
        "commit": setup.commit,
        "host": socket.gethostname(),
        "threads": context.threads,
        "versions": {"python": platform.python_version(), **library_versions()},
    }
    write_json(folder / RECORD, record | context.notes)


def _check_inputs(context: Context) -> None:
    """Its parents' outputs must be whole, and work from before a restart must have read what is there now."""
    job, places = context.job, context.setup.places
    producers = [places[key].producer for key in job.data.values() if key in places]
    if ReadChecker(context.results).changes(job.name):
        _start_anew(context)
    for parent in dict.fromkeys([*job.parents.values(), *filter(None, producers)]):
        verify_outputs(context.results / parent)
        if not parent.startswith("pack/"):  # stored or streamed, a pack gives the same frames
            add_read(context.folder, Read("parent", parent, outputs_digest(context.results / parent)))
    for name in {listing_name(places[key]) for key in job.data.values() if key in places and places[key].producer}:
        add_read(context.folder, Read("videos", name, listing_digest(name, context.results)))


def _start_anew(context: Context) -> None:
    work = [path for path in context.folder.iterdir() if not path.name.startswith((JOB_FILE, LOCK, LOG))]
    set_aside(context.results, work)


@cache
def library_versions() -> dict[str, str]:
    versions = {}
    for library in LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            versions[library] = metadata.version(library)
    return versions


def _remove(paths: list[Path]) -> None:
    for path in paths:
        if path.is_dir():
            shutil.rmtree(path)
        path.unlink(missing_ok=True)
