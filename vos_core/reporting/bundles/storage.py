"""A bundle's file: one JSON document, compressed with xz, whose checksum shows any damage."""

import json
import lzma
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field, ValidationError

from vos_core.errors import InputError
from vos_core.files import atomic, read_json
from vos_core.jobs.job import Job
from vos_core.planning.export import STUDY_FILE
from vos_core.reporting.bundles.anonymous import anonymous_job, anonymous_study
from vos_core.reporting.bundles.bundle import Bundle, job_names
from vos_core.study.matrix import Name

SUFFIX = ".bundle.xz"
KIND = "vos-ablations bundle"
FORMAT = 1
MAX_BYTES = 512 * 2**20  # unpacked
XZ_SIGNATURE = b"\xfd7zXZ\x00"
FRAME_DECIMALS = 4  # of per-frame scores from 0 to 100, whose other digits would be two thirds of the file


def write_bundle(bundle: Bundle, path: Path) -> None:
    if path.exists() and not _is_xz(path):
        raise InputError(f"{path} is in the way, and is no bundle. Move it, or give --out another name.")
    jobs = {name: anonymous_job(entry) | {"scores": _rounded(entry["scores"])} for name, entry in bundle.jobs.items()}
    content = {"kind": KIND, "format": FORMAT, "study": anonymous_study(bundle.study), "jobs": jobs}
    text = json.dumps(content, separators=(",", ":")).encode()
    if len(text) > MAX_BYTES:
        raise InputError(f"{path} would pass the limit of {MAX_BYTES >> 20} MiB unpacked. Export one seed at a time.")
    with atomic(path) as scratch:
        scratch.write_bytes(lzma.compress(text))


def _is_xz(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(XZ_SIGNATURE)) == XZ_SIGNATURE


def open_bundle(path: Path) -> Bundle:
    """A bundle's file; or a study's results folder, as it was last run."""
    if not path.exists():
        raise InputError(f"{path} does not exist. Give a file from `vos export`, or a study's results folder.")
    if not path.is_dir():
        return _read(path)
    if not (path / STUDY_FILE).exists():
        if bundles := sorted(path.glob(f"*{SUFFIX}")):  # as `vos compare` leaves one
            raise InputError(f"{path} is not a study's results folder. Give a bundle in it, such as {bundles[0]}.")
        raise InputError(
            f"{path} has no {STUDY_FILE}. Give a bundle, or one study's results, such as results/demo. "
            "If an earlier release made those, run the study once more."
        )
    return Bundle.of_results(read_json(path / STUDY_FILE), path)


def _read(path: Path) -> Bundle:
    not_a_bundle = InputError(f"{path} is not a bundle. Make one with `vos export`.")
    if not _is_xz(path):
        raise not_a_bundle
    try:
        with lzma.open(path) as file:
            text = file.read(MAX_BYTES + 1)
    except lzma.LZMAError, EOFError:
        raise InputError(f"{path} is damaged or cut short. Copy it again, or export it again.") from None
    if len(text) > MAX_BYTES:
        raise InputError(f"{path} passes the limit of {MAX_BYTES >> 20} MiB unpacked. Export one seed at a time.")
    try:
        content = json.loads(text)
    except ValueError, RecursionError:
        raise not_a_bundle from None
    if not isinstance(content, dict) or content.get("kind") != KIND:
        raise not_a_bundle
    if (version := content.get("format")) != FORMAT:
        raise InputError(f"{path}: format version {version}, but this release reads {FORMAT}. Upgrade vos-ablations.")
    try:
        _Content.model_validate(content)
    except ValidationError as error:
        fault = error.errors()[0]
        where = ".".join(map(str, fault["loc"])) or "its content"
        raise InputError(f"{path} is damaged ({where}: {fault['msg']}). Export it again.") from None
    if missing := set(job_names(content["study"])) - content["jobs"].keys():
        raise InputError(f"{path} is damaged (the job {min(missing)} is missing). Export it again.")
    return Bundle(str(path), content["study"], content["jobs"])


def _rounded(scores: dict[str, Any]) -> dict[str, Any]:
    """Objects' and overall scores stay exact, and with them every table."""
    if "objects" not in scores:
        return scores
    per_frame = {f"{measure}_frames" for measure in scores["measures"]}

    def rounded(values: list[float | None]) -> list[float | None]:
        return [value and round(value, FRAME_DECIMALS) for value in values]

    objects = {
        name: found | {key: rounded(values) for key, values in found.items() if key in per_frame}
        for name, found in scores["objects"].items()
    }
    return scores | {"objects": objects}


class _Run(BaseModel):
    seed: int | None
    score: str
    jobs: list[str]
    kept: list[str]


class _Cell(BaseModel):
    settings: dict[str, Any]
    evaluated_on: dict[str, Any]
    runs: list[_Run] = Field(min_length=1)


class _Table(BaseModel):
    name: Name  # these two become part of a path, as do the cells' names
    stem: Name


class _Study(BaseModel):
    study: Name
    seeds: list[int]
    cells: dict[Annotated[str, Field(pattern=r"^\w[\w.+-]*$")], _Cell]
    tables: list[_Table]
    claims: list[dict[str, Any]]


class _Entry(BaseModel):
    key: str
    job: Job
    record: dict[str, Any]
    scores: dict[str, Any]
    curves: list[Any]
    reads: dict[str, str]


class _Content(BaseModel):
    """The outline of a bundle, against one that was edited by hand."""

    study: _Study
    jobs: dict[str, _Entry]
