"""Concurrent jobs on one machine each lease a place on a GPU. The lease ends with the process, however that ends."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import product, takewhile
from pathlib import Path
from urllib.parse import quote

from filelock import FileLock, Timeout

from vos_core.errors import InputError

VISIBLE = "CUDA_VISIBLE_DEVICES"


def visible_devices() -> list[str]:
    if VISIBLE in os.environ:
        names = (name.strip() for name in os.environ[VISIBLE].split(","))
        return list(takewhile(lambda name: name not in ("", "-1"), names))  # CUDA too stops at the first invalid one
    if not shutil.which("nvidia-smi"):
        return []
    listing = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True).stdout
    return [str(index) for index in range(sum(line.startswith("GPU ") for line in listing.splitlines()))]


@contextmanager
def lease(count: int, jobs_per_gpu: int = 1) -> Iterator[list[str]]:
    """Wait for a place on `count` GPUs and make only those visible. On a machine without any, this leases nothing."""
    devices = visible_devices()
    if not devices:
        yield []
        return
    if count > len(devices):
        raise InputError(
            f"compute.devices is {count}, but this job sees {len(devices)} GPUs. Lower it, or ask for more."
        )
    # SLURM numbers each job's GPUs from 0, so the same number in two jobs is not the same device.
    # Nor is it on two nodes, which may share their temporary folder.
    scope = f"{os.getuid()}-{socket.gethostname()}-{os.environ.get('SLURM_JOB_ID', 'local')}"
    locks = Path(tempfile.gettempdir(), f"vos-devices-{scope}")
    locks.mkdir(exist_ok=True)
    while True:
        with ExitStack() as held:  # all or none, so that two jobs never each hold half of what they need
            leased: list[str] = []
            for place, device in product(range(jobs_per_gpu), devices):  # each GPU gets one job before any gets two
                if len(leased) < count and device not in leased:
                    with suppress(Timeout):
                        held.enter_context(FileLock(locks / f"{quote(device, safe='')}-{place}.lock", timeout=0))
                        leased.append(device)
            if len(leased) == count:
                os.environ[VISIBLE] = ",".join(leased)
                yield leased
                return
        time.sleep(0.5)
