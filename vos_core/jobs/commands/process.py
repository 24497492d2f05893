"""Running a command on leased GPUs: its output goes to the job's log, and its last error becomes the job's cause."""

import os
import re
import select
import shlex
import signal
import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from vos_core.jobs.commands.repository import is_environment
from vos_core.jobs.context import REPORT_SECONDS, Context
from vos_core.jobs.gpu_leases import lease

SUPERVISOR = Path(__file__).with_name("supervisor.py")
PROGRESS = re.compile(r"progress:? (\d+)/([1-9]\d*)\s*")
ERROR = re.compile(r"(?<!ChildFailed)(Error|Exception): \S")  # torchrun's own says only that a worker failed
MISSING = re.compile(r"No such file|No module named|not found|not exist", re.IGNORECASE)


class CommandFailed(ChildProcessError):
    """No InputError, so that a cluster tries it again: the fault may be the node's."""

    __repr__ = ChildProcessError.__str__  # as failure.json gives it


def run_command(
    context: Context, arguments: list[str], code: Path, devices: int, report: Callable[[], None] | None
) -> None:
    print(f"In {code}:\n{shlex.join(arguments)}", flush=True)
    last_lines: deque[str] = deque(maxlen=200)
    gpus = lease(devices, context.setup.compute.jobs_per_gpu)
    with gpus, _supervised(arguments, code, _python_path(context, code)) as process:
        assert process.stdout
        if report:
            report()
        for line in _lines(process.stdout, report):
            if progress := PROGRESS.fullmatch(line):
                context.progress(int(progress[1]), int(progress[2]), "steps")
            elif line.strip():
                last_lines.append(line.strip())
    if report:
        report()
    if process.returncode:
        raise CommandFailed(_cause(context.job.stage, process.returncode, reversed(last_lines)))


def _python_path(context: Context, code: Path) -> str:
    """The copy comes first on Python's path, or a repository that was installed with `pip -e` would run as edited."""
    inherited = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    roots = context.setup.repositories[context.job.data["code"]]
    theirs = [
        _in_copy(Path(path), roots, code) for path in inherited if path not in ("", str(context.setup.method_folder))
    ]
    return os.pathsep.join(map(str, [code, code / "src", *theirs]))


def _in_copy(folder: Path, roots: list[Path], code: Path) -> Path:
    """From the repository itself, Python would import the files that are in no key."""
    if folder.is_absolute() and not any(map(is_environment, folder.parents)):
        for root in roots:
            for place, top in ((folder, root), (folder.resolve(), root.resolve())):
                if place.is_relative_to(top):
                    return code / place.relative_to(top)
    return folder


@contextmanager
def _supervised(arguments: list[str], code: Path, python_path: str) -> Iterator[subprocess.Popen[bytes]]:
    """However the block ends, the job keeps its folder and its GPUs until all of the command's processes are gone."""
    process = subprocess.Popen(
        [sys.executable, "-P", str(SUPERVISOR), python_path, *arguments],
        cwd=code,
        env=os.environ | {"PWD": str(code), "PYTHONUNBUFFERED": "1", "PYTHONDONTWRITEBYTECODE": "1"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,  # it must outlive a kill of our process group
    )
    handler = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield process
        process.wait()
    finally:
        process.terminate()
        assert process.stdout
        deque(_lines(process.stdout, None), maxlen=0)  # it may still log a last checkpoint
        process.communicate()
        signal.signal(signal.SIGTERM, handler)


def _lines(output: IO[bytes], report: Callable[[], None] | None) -> Iterator[str]:
    """Logs the output as it comes, and calls `report` every few seconds."""
    rest, reported = "", time.monotonic()
    while True:
        if select.select([output], [], [], REPORT_SECONDS)[0]:
            if not (text := os.read(output.fileno(), 1 << 16).decode(errors="replace")):
                yield rest
                return
            print(text, end="", flush=True)
            *lines, rest = re.split(r"[\r\n]", rest[-1000:] + text)
            yield from lines
        if report and time.monotonic() - reported >= REPORT_SECONDS:
            with suppress(FileNotFoundError):
                report()
            reported = time.monotonic()


def _cause(stage: str, status: int, newest_first: Iterable[str]) -> str:
    """Its first line is the same for each failure of one kind."""
    lines = list(newest_first)
    said = next(filter(ERROR.search, lines), lines[0] if lines else "It printed nothing.")
    cause = f"{stage.removeprefix('command_')}_command ended with status {status}:\n  {said[:300]}"
    if status == 128 + signal.SIGKILL:
        return f"{cause}\n  It was killed, perhaps for lack of memory."
    if MISSING.search(said):
        return f"{cause}\n  It runs in a copy of `code` that lacks weights, outputs and ignored files: see `include`."
    return cause
