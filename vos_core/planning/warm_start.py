"""Most jobs take less time than starting Python and importing torch. So local ones are forked from a warm process.

The rules know nothing of this: it steps in where Snakemake starts a shell, and only for a command that is exactly
ours. The processes talk through pairs of sockets that have no address, so nothing else can reach them.
"""

import json
import re
import shlex
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

from vos_core.jobs.gpu_leases import visible_devices
from vos_core.jobs.job import JOB_FILE
from vos_core.jobs.stages import COST_STAGES, STAGES
from vos_core.planning.plan import Plan

WITH_TORCH = ("vos_core.models.", "vos_core.training.", "vos_core.propagation.")


@contextmanager
def warm_starts(plan: Plan, vos: str) -> Iterator[None]:
    """`vos` is how the rules' commands begin."""
    if sys.platform != "linux":  # elsewhere, system libraries do not survive a fork
        yield
        return
    shell: Any = sys.modules["snakemake.shell"]
    starter = Starter(plan, vos)
    shell.sp = SimpleNamespace(**vars(subprocess) | {"Popen": starter.start})
    try:
        yield
    finally:
        shell.sp = subprocess
        for parent in starter.parents.values():
            parent.close()


class Starter:
    def __init__(self, plan: Plan, vos: str) -> None:
        self.vos = vos
        self.command = re.compile(rf"set -euo pipefail; +{re.escape(vos)} (.*) 2>&1")
        self.jobs = {str(plan.results / name / JOB_FILE): job for name, job in plan.graph.jobs.items()}
        self.has_gpus = bool(visible_devices())
        self.parents: dict[tuple[Any, ...], WarmParent] = {}
        self.lock = threading.Lock()

    def start(self, command: str, **options: Any) -> Any:
        """In place of `subprocess.Popen`."""
        match shlex.split(ours[1]) if (ours := self.command.fullmatch(command)) else None:
            case ["publish", _, ">", _] as words:
                with_torch = False
            case ["run", file, "--threads", _, ">", _] as words if job := self.jobs.get(file):
                with_torch = STAGES[job.stage].function.startswith(WITH_TORCH)
                # What a user's code imports is recorded, and CUDA must first see a job's own lease.
                # Memory is measured as a process's growth, which must start alike for all methods.
                if job.plug_ins or (with_torch and self.has_gpus) or job.stage in COST_STAGES.values():
                    return subprocess.Popen(command, **options)
            case _:
                return subprocess.Popen(command, **options)
        kind = (with_torch, *sorted(options["env"].items()))  # libraries read their number of threads on import
        with self.lock:
            if kind not in self.parents or self.parents[kind].process.poll() is not None:
                self.parents[kind] = WarmParent(self.vos, options["env"])
            return self.parents[kind].fork(words[:-2], log=words[-1])


class WarmParent:
    def __init__(self, vos: str, environment: dict[str, str]) -> None:
        self.requests, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            command = [*shlex.split(vos)[:-1], "vos_core.cli.forking", str(theirs.fileno())]
            self.process = subprocess.Popen(command, env=environment, pass_fds=[theirs.fileno()])

    def fork(self, arguments: list[str], log: str) -> ForkedJob:
        reply, theirs = socket.socketpair()
        with theirs:
            request = json.dumps({"arguments": arguments, "log": log}).encode()
            socket.send_fds(self.requests, [request], [theirs.fileno()])
        return ForkedJob(reply)

    def close(self) -> None:
        self.requests.close()
        self.process.wait()


class ForkedJob:
    """As much of a `Popen` as Snakemake uses for our rules."""

    def __init__(self, reply: socket.socket) -> None:
        self.reply = reply

    def wait(self) -> int:
        with self.reply:
            return int(self.reply.recv(16) or 1)  # nothing, if its parent was stopped
