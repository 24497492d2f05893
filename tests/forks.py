"""Fresh processes in which torch is imported already: a plug-in is loaded anew in each, at no cost of seconds."""

import multiprocessing
import os
import sys
import tempfile
from pathlib import Path

from vos_core.errors import InputError

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(
    ["vos_core.training.offline", "vos_core.propagation.inference", "vos_core.reporting.tables.claims", "torch._dynamo"]
)


def in_fork(folder, function, *arguments):
    """The exit status and the output of the call, made in `folder`."""
    with tempfile.NamedTemporaryFile() as output:
        process = FORKS.Process(target=_call, args=(folder, output.name, function, arguments))
        process.start()
        process.join()
        return process.exitcode, Path(output.name).read_text()


def _call(folder, output, function, arguments):
    os.chdir(folder)
    multiprocessing.set_start_method(None, force=True)  # as in a new process
    sys.path[:] = [entry for entry in sys.path if not Path(entry, "micro.yaml").exists()]  # other tests' plug-ins
    for stream in (1, 2):
        os.dup2(os.open(output, os.O_WRONLY | os.O_APPEND), stream)
    try:
        function(*arguments)
    except InputError as error:
        sys.exit(error.report())
