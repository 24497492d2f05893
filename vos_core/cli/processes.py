"""One training across several devices: a process for each, under torchrun."""

import ctypes
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

from vos_core.cli.imports import heavy_imports
from vos_core.errors import InputError
from vos_core.files import read_json, write_json
from vos_core.jobs.job import JOB_FILE

if TYPE_CHECKING:
    from vos_core.jobs.context import Context

OUTCOME = "processes.json"
PR_SET_PDEATHSIG = 1


def require_cuda() -> None:
    """A job that holds a GPU must not spend days on the CPU instead."""
    with heavy_imports():
        import torch

    from vos_core.runtime.devices import require_kernels

    if shutil.which("nvidia-smi") and not torch.cuda.is_available():
        raise InputError(
            f"This job has a GPU, but torch {torch.__version__} cannot use it. Install a CUDA build of torch that "
            "fits the driver, or set CUDA_VISIBLE_DEVICES to nothing to work on the CPU."
        )
    for index in range(torch.cuda.device_count()):
        require_kernels(torch.device("cuda", index))


def spawn(context: Context, count: int) -> None:
    torchrun = [sys.executable, "-P", "-m", "torch.distributed.run", "--standalone", f"--nproc-per-node={count}"]
    job = ["run", context.results / context.job.name / JOB_FILE, f"--scratch={context.folder}"]
    vos = ["--no-python", sys.executable, "-P", "-m", "vos_core", *job, f"--threads={max(1, context.threads // count)}"]
    (context.folder / OUTCOME).unlink(missing_ok=True)
    failed = subprocess.run([*torchrun, *map(str, vos)], preexec_fn=end_with_parent).returncode
    outcome = read_json(context.folder / OUTCOME) if (context.folder / OUTCOME).exists() else {}
    if "cause" in outcome:
        raise InputError(outcome["cause"])
    if failed:  # not an InputError, so that it is tried again
        raise ChildProcessError(f"One of the {count} training processes failed; the log says why.")
    context.notes |= outcome | {"devices": count}


def as_one_of_several(context: Context, compute: Callable[[Context], None]) -> None:
    with heavy_imports():
        import torch
        from torch import distributed

    from vos_core.models.hardware import find_device

    if (device := find_device()).type == "cuda":
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        compute(context)
    except InputError as error:
        write_json(context.folder / OUTCOME, {"cause": str(error)})
        raise
    if distributed.get_rank() == 0:
        write_json(context.folder / OUTCOME, context.notes)
    distributed.destroy_process_group()


def end_with_parent() -> None:
    """The parent holds the job's lock and its GPUs' leases, so no worker may outlive it."""
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGTERM)
