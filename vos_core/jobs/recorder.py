"""Observes the files that a user's own code reads in a job, through Python's audit events."""

import multiprocessing
import os
import pkgutil
import re
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, wraps
from importlib.util import source_from_cache
from io import IOBase
from pathlib import Path
from types import FrameType
from typing import Any

from vos_core.digests import change_stamp
from vos_core.jobs.context import Context
from vos_core.jobs.coverage import LOOKUP, Coverage, announce_lookups, is_unkeyed
from vos_core.jobs.libraries import by_branch, hub_snapshot, is_in_a_cache, is_library, is_under
from vos_core.jobs.reads import Kind, Read, add_read, digest_now, kind_of, named_paths, option_paths, written_by
from vos_core.study.sources import PACKAGE

WEIGHT_SUFFIXES = (".safetensors", ".pt", ".pth", ".tar", ".bin", ".ckpt", ".onnx")
EVENTS = ("open", "os.rename", "os.listdir", "os.scandir", "tempfile.mkdtemp", "tempfile.mkstemp", LOOKUP)
# These reach files from Rust or C++, which raises no event: what each does, and which argument names the file.
UNAUDITED = {
    "safetensors:safe_open": ("open", 0, "filename"),
    "safetensors:serialize_file": ("save", 1, "filename"),
    "torch:save": ("save", 1, "f"),
}

_recording: list[Recorder] = []  # an audit hook cannot be removed, so it asks this list whether anyone listens


@contextmanager
def record_reads(context: Context) -> Iterator[None]:
    """List what the job's plug-in reads in this block. Our own code reads nothing that is not keyed."""
    if not context.job.plug_ins:
        yield
        return
    _install_hooks()
    announce_lookups()
    recorder = Recorder(context)
    # A training's log is no input of the inference that follows, though both have it in their options.
    logs = {path.absolute() for name in context.job.parents.values() for path in written_by(context.results / name)}
    named = {
        path: recorder.note("written" if path.absolute() in logs else kind_of(path), path)
        for path in named_paths(context.job, context.results)
    }
    # Python judges its bytecode by the second, so a quick edit could be recorded and yet not run.
    wrote_no_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    _recording.append(recorder)
    try:
        yield
    finally:
        _recording.remove(recorder)
        sys.dont_write_bytecode = wrote_no_bytecode
        for path in named_paths(context.job, context.results):
            if path.is_dir() and digest_now("file", path, context.results) != named.get(path):
                recorder.note("written", path)  # a folder for logs or pictures


class Recorder:
    def __init__(self, context: Context) -> None:
        self.context = context
        self.packages = frozenset(re.split("[.:]", plug_in["class"])[0] for plug_in in context.job.plug_ins)
        self.coverage = Coverage(context.job, context.setup.method_folder)
        self.scratch = [context.folder.absolute()]
        with tempfile.TemporaryFile(dir=context.folder) as probe:  # a file server has a clock of its own
            self.started = os.fstat(probe.fileno()).st_ctime_ns
        self.stamps: dict[Path, str | None] = {}  # of all that was noted
        # A log may not exist yet. Weights that it writes where its options say are a download, and so an input.
        self.logs = {path.absolute() for path in option_paths(context.job) if path.suffix not in WEIGHT_SUFFIXES}
        self.noted: set[Read] = set()
        self.thread = threading.local()

    def note(self, kind: Kind, path: Path, original: Path | None = None) -> str | None:
        """Returns the digest. `original` is where to look for changes, if that is elsewhere."""
        self.stamps[path.absolute()] = _stamp(path)
        found = None if kind == "written" else digest_now(kind, path, self.context.results)
        if kind == "code":
            self._note_code(self.coverage.used_by_file(path))
        path = original or path
        if path.is_relative_to(Path.cwd()):
            read = Read(kind, str(path.relative_to(Path.cwd())), found, absolute=str(path))
        else:
            read = Read(kind, str(path), found)
        if read not in self.noted:
            self.noted.add(read)
            add_read(self.context.folder, read)
        return found

    def _note_code(self, files: list[Path]) -> None:
        for file in files:
            if file.absolute() not in self.stamps:
                self.note("code", file, self.context.setup.originals.get(str(self._within_our_code(file))))

    def note_download(self, path: Path) -> None:
        """By content: most of a hub's new revisions leave the weights as they are."""
        self.note("download", path, by_branch(path))

    def on_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        name = arguments[1] if event == "os.rename" else arguments[0]
        if getattr(self.thread, "is_noting", False) or not isinstance(name, str | bytes | os.PathLike):
            return
        self.thread.is_noting = True  # hashing a file opens it too
        try:
            path = Path(os.fsdecode(name))
            if event == LOOKUP:
                self._note_code(self.coverage.used_by_name(str(name)) if self._is_for_the_plug_in() else [])
            elif event.startswith("tempfile."):
                self.scratch.append(path)
            elif event == "save":
                self._on_save(path)
            elif event in ("os.listdir", "os.scandir"):
                self._on_listing(path)
            elif event == "os.rename" or arguments[2] & (os.O_WRONLY | os.O_RDWR):
                self._on_write(path)
            elif self._is_for_the_plug_in():
                self._on_read(_source_of(path))
        finally:
            self.thread.is_noting = False

    def _on_read(self, path: Path) -> None:
        full = path.absolute()
        is_known = self.stamps.get(full) is not None and self.stamps[full] == _stamp(path)
        if is_known or full in self.coverage.files or os.path.isdir(path):  # noqa: PTH112 (never raises)
            return
        if (module := self._within_our_code(full)) is not None:
            if not is_unkeyed(".".join(module.with_suffix("").parts)):
                self.note("code", full, self.context.setup.originals.get(str(module)))
        elif self._is_no_input(full):
            return
        elif hub_snapshot(full):
            self.note_download(full)
        elif path.suffix == ".py":
            self.note("code", path)
        elif self._is_new(path):
            if path.suffix in WEIGHT_SUFFIXES:  # it has fetched them just now
                self.note("download", path)
        elif not is_in_a_cache(full):
            self.note("file", path)
        elif path.suffix in WEIGHT_SUFFIXES or self._is_the_users_own_call():
            self.note("download", path)

    def _on_listing(self, folder: Path) -> None:
        """Libraries list folders for their own ends, such as finding modules, so only the user's own call counts."""
        if not self._is_the_users_own_call():
            return
        if not (self._is_no_input(folder.absolute()) or is_in_a_cache(folder.absolute()) or self._is_new(folder)):
            self.note("listing", folder)

    def _on_write(self, path: Path) -> None:
        """What a job reads and then writes to is its own cache or log."""
        for place in (path.absolute(), *path.absolute().parents):
            is_watched = place in self.stamps or (place == path.absolute() and place in self.logs)
            if is_watched and "__pycache__" not in path.parts and self._is_for_the_plug_in():
                self.note("written", place)

    def _on_save(self, path: Path) -> None:
        """Tensors that it computed. Unlike other new weights, these cannot be a download."""
        if not self._is_no_input(path.absolute()) and self._is_for_the_plug_in():
            self._on_write(path)
            self.note("written", path)

    def _within_our_code(self, path: Path) -> Path | None:
        """The import path of a module in this package, or in the launch's copy of the code."""
        if path.suffix == ".py" and path.is_relative_to(PACKAGE):
            return path.relative_to(PACKAGE.parent)
        if (
            path.suffix == ".py"
            and self.context.setup.originals
            and path.is_relative_to(self.context.setup.method_folder)
        ):
            return path.relative_to(self.context.setup.method_folder)
        return None

    def _is_no_input(self, path: Path) -> bool:
        return is_under(path, self.scratch) or is_library(str(path), self.packages)

    def _is_new(self, path: Path) -> bool:
        """Made since the job began, and so by the job, as frames are that it hands to another program."""
        return os.path.exists(path) and path.stat().st_ctime_ns >= self.started  # noqa: PTH110 (never raises)

    def _is_users(self, frame: FrameType) -> bool:
        return _package(frame) != "vos_core" and not is_library(frame.f_code.co_filename, self.packages)

    def _is_the_users_own_call(self) -> bool:
        callers = (frame for frame in _callers() if _package(frame) not in ("os", "glob", "pathlib", "numpy"))
        return (caller := next(callers, None)) is not None and self._is_users(caller)

    def _is_for_the_plug_in(self) -> bool:
        """Its code is on the stack; or none of ours is, as in a thread that it started."""
        frames = list(_callers())
        return any(map(self._is_users, frames)) or all(_package(frame) != "vos_core" for frame in frames)


@cache
def _install_hooks() -> None:
    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if _recording and event in EVENTS:
            _recording[-1].on_event(event, arguments)

    sys.addaudithook(hook)
    if multiprocessing.get_start_method(allow_none=True) is None:
        multiprocessing.set_start_method("fork")  # no other kind of worker inherits the hook
    for name, how in UNAUDITED.items():
        function, attribute = pkgutil.resolve_name(name), name.partition(":")[2]
        observed = _observed(function, *how)
        for module in list(sys.modules.values()):
            if getattr(module, "__dict__", {}).get(attribute) is function:
                setattr(module, attribute, observed)


def _observed(function: Callable[..., Any], event: str, position: int, keyword: str) -> Callable[..., Any]:
    @wraps(function, updated=())
    def observed(*arguments: Any, **options: Any) -> Any:
        if _recording:
            file = arguments[position] if position < len(arguments) else options.get(keyword)
            name = getattr(file, "name", None) if isinstance(file, IOBase) else file
            _recording[-1].on_event(event, (name, "r", os.O_RDONLY))
        return function(*arguments, **options)

    return observed


def _callers() -> Iterator[FrameType]:
    """From the code that raised the event, up to where the job began."""
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame.f_globals.get("__name__") != "vos_core.cli.run":
        if frame.f_globals.get("__name__") != __name__:
            yield frame
        frame = frame.f_back


def _package(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def _source_of(path: Path) -> Path:
    """An import reads a module's bytecode, where there is some, in place of its source."""
    with suppress(ValueError):
        return Path(source_from_cache(str(path))) if path.suffix == ".pyc" else path
    return path


def _stamp(path: Path) -> str | None:
    return change_stamp([path]) if os.path.isfile(path) else None  # noqa: PTH113 (never raises)
