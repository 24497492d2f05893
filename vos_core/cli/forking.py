"""A process that has its imports done, and forks each job that it is sent. planning/warm_start.py starts it.

It computes nothing itself, so every job begins with no state, threads or open files of another's.
"""

import json
import multiprocessing
import os
import pkgutil
import socket
import sys
from contextlib import suppress
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from pathlib import Path

from vos_core.cli.imports import heavy_imports
from vos_core.cli.main import main
from vos_core.cli.processes import end_with_parent
from vos_core.files import read_json
from vos_core.jobs.code import Code
from vos_core.jobs.execution import library_versions
from vos_core.jobs.job import Job
from vos_core.jobs.setup import Setup
from vos_core.jobs.stages import STAGES

# What is imported only once a job is under way.
BY_EVERY_JOB = ["vos_core.cli.watch", "vos_core.jobs.recorder", "vos_core.jobs.gpu_leases"]
BY_TRAININGS = ["torch._dynamo", "vos_core.propagation.videos", "vos_core.scoring.evaluate"]  # the first by optimisers
BY_PUBLICATIONS = ["vos_core.jobs.manifests", "vos_core.reporting.publish"]
BY_TABLES = ["vos_core.reporting.tables.claims", "vos_core.reporting.render"]


def serve(requests: socket.socket) -> None:
    """Each request brings a socket for its exit status. This ends with Snakemake, or at Ctrl-C, once its jobs have."""
    running: dict[BaseProcess, socket.socket] = {}
    with requests, suppress(KeyboardInterrupt):
        while True:
            # The timeout is for a job that was killed while its own children hold its sentinel open.
            if requests in wait([requests, *(job.sentinel for job in running)], timeout=1):
                message, descriptors, *_ = socket.recv_fds(requests, 1 << 16, 1)
                if not message:
                    return
                reply = socket.socket(fileno=descriptors[0])
                try:
                    running[_fork(**json.loads(message), not_its_own=[requests, reply, *running.values()])] = reply
                except OSError:  # such as no room for its log: it fails, and the others go on
                    reply.close()
            for job in [job for job in running if job.exitcode is not None]:
                with running.pop(job) as reply, suppress(OSError):
                    reply.send(str(job.exitcode).encode())


def _fork(arguments: list[str], log: str, not_its_own: list[socket.socket]) -> BaseProcess:
    with Path(log).open("wb") as file:  # before the imports, whose warnings belong there too
        for stream in (sys.stdout, sys.stderr):
            stream.flush()
            os.dup2(file.fileno(), stream.fileno())
    with heavy_imports(), suppress(Exception):  # the job meets the same fault, and reports it as ever
        _prepare(arguments[0], Path(arguments[1]))
    job = multiprocessing.get_context("fork").Process(target=_run, args=(arguments, not_its_own))
    job.start()
    return job


def _prepare(command: str, file: Path) -> None:
    if command == "publish":
        names = BY_PUBLICATIONS if read_json(file)["kind"] == "cell" else BY_PUBLICATIONS + BY_TABLES
    else:
        job = Job.load(file)
        function = STAGES[job.stage].function
        names = [*BY_EVERY_JOB, function, *job.classes, *(BY_TRAININGS if ".training." in function else [])]
        Code(Setup.load(file.parents[2]).method_folder).of_job(job.stage, job.classes)  # the job finds it parsed
        library_versions()
    for name in names:
        pkgutil.resolve_name(name)


def _run(arguments: list[str], not_its_own: list[socket.socket]) -> None:
    end_with_parent()  # Snakemake would take the job for failed
    for each in not_its_own:
        each.close()
    sys.argv = ["vos", *arguments]
    main()


if __name__ == "__main__":
    serve(socket.socket(fileno=int(sys.argv[1])))
    for child in multiprocessing.active_children():
        child.join()
    os._exit(0)  # taking torch apart takes most of a second
