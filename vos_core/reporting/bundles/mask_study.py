"""Folders of masks, scored, as the bundle of a study that has a cell for each name and one table."""

import re
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

from vos_core.component import create
from vos_core.data.video import Video
from vos_core.digests import digest, file_digest
from vos_core.errors import InputError, collect
from vos_core.jobs.code import Code
from vos_core.jobs.job import Job
from vos_core.jobs.setup import content_key
from vos_core.planning.export import describe_declared
from vos_core.reporting.bundles.bundle import Bundle, BundleReader, job_entry
from vos_core.scoring.archive import unpacked
from vos_core.scoring.choice import checked_protocol
from vos_core.scoring.evaluate import score_folders
from vos_core.study.components import CellSettings
from vos_core.study.loading import validate
from vos_core.study.mask_folders import seed_folders
from vos_core.study.matrix import Table
from vos_core.study.tables import resolve_table, shown_measures

STUDY, TABLE = "comparison", "1"
STEM = "table"


@dataclass(frozen=True)
class Variant:
    """A row of the table."""

    name: str
    cell: str  # its name as files and macros can take it
    folders: dict[int | None, Path]  # or zips, by seed


@dataclass(frozen=True)
class Truth:
    videos: list[Video]
    name: str  # what the caption calls it
    split: str  # empty for a bare folder of masks
    layout: str | None


def find_variants(masks: Mapping[str, Iterable[str | Path]]) -> list[Variant]:
    if not masks:
        raise InputError("There is nothing to compare. Name at least one folder of masks.")
    cells: list[str] = []
    for name in masks:
        cell = "-".join(re.findall(r"\w[\w.+-]*", name))[:80] or "row"
        while cell in cells:
            cell += "+"
        cells.append(cell)
    variants = collect(lambda pair: _find_variant(*pair, masks[pair[0]]), zip(masks, cells, strict=True))
    for first, second in combinations(variants, 2):
        ours, theirs = ({folder.resolve() for folder in each.folders.values()} for each in (first, second))
        if ours & theirs and ours != theirs:  # as when runs/base* also matches runs/base-large
            raise InputError(
                f"{min(ours & theirs)} is a seed of both {first.name} and {second.name}. Narrow their patterns."
            )
    return variants


def _find_variant(name: str, cell: str, given: Iterable[str | Path]) -> Variant:
    if not (paths := list(given)):
        raise InputError(f"{name}: no masks are given. Name a folder, a zip, or a pattern that matches some.")
    return Variant(name, cell, seed_folders(paths, name))


def describe_table(variants: list[Variant], settings: Mapping[str, Any]) -> dict[str, Any]:
    if fixed := settings.keys() & {"columns", "groups", "datasets"}:
        raise InputError(f"{min(fixed)}: the rows and their data are those that are compared. Remove that.")
    rows = [{"labels": [variant.name], "cell": variant.cell} for variant in variants]
    title = f"Comparison with {variants[0].name}" if variants[1:] else f"Scores of {variants[0].name}"
    table = validate(
        Table, {"title": title, "label": f"tab:{STUDY}", **settings, "columns": {"Method": []}, "groups": [rows]}
    )
    return resolve_table(TABLE, table, [variant.cell for variant in variants], {}).described(TABLE) | {"stem": STEM}


class ScoredMasks(BundleReader):
    """Unlike a bundle from a file, it has the truth and the masks at hand, for the report's pictures."""

    def __init__(self, variants: list[Variant], truth: Truth, table: dict[str, Any], workers: int) -> None:
        self.truth = truth
        folders = list(dict.fromkeys(folder for variant in variants for folder in variant.folders.values()))
        jobs = _score_jobs(truth, folders)
        cells = {variant.cell: _describe_cell(variant, truth, jobs) for variant in variants}
        measures = list(create("protocol", truth.videos[0].protocol).measures)
        shown_measures(table, cells, lambda _: measures)  # a misspelt one must not wait for the scoring
        scores = score_folders(truth.videos, folders, workers)
        self.read = scores[0].read
        self.folders = {job.name: folder for folder, job in jobs.items()}
        entries = {
            job.name: job_entry(
                job, {"key": job.key, "code": job.code, "folder": name}, scores={"scored": True, **found.as_dict()}
            )
            for job, name, found in zip(jobs.values(), _short_names(folders), scores, strict=True)
        }
        study = {
            "study": STUDY,
            "seeds": list(range(max(len(variant.folders) for variant in variants))),
            "code": "",
            "layout": "full",
            "tables": [table],
            "cells": cells,
            "claims": [],
            "style": {},
            "sweeps": {},
            "declared": {name: describe_declared(CellSettings(cell["settings"])) for name, cell in cells.items()},
        }
        self.bundle = Bundle(STUDY, study, entries)
        super().__init__(self.bundle)

    def videos(self, score: str) -> list[Video]:
        return self.truth.videos

    def predictions(self, score: str) -> AbstractContextManager[Path]:  # type: ignore[override]
        return unpacked(self.folders[score])


def _score_jobs(truth: Truth, folders: list[Path]) -> dict[Path, Job]:
    """Keyed as in a study, by data, settings and code: two comparisons then merge only if they scored alike."""
    first = truth.videos[0]
    protocol, components = checked_protocol(first.protocol, "protocol", (package := Code(Path())).sources)
    settings = {"protocol": protocol, "void": first.void, **first.reading.model_dump(mode="json")}
    code = package.of_job("score", [component["class"] for component in components])
    masks = digest([(video.name, list(map(file_digest, _mask_files(video)))) for video in truth.videos])
    return {
        folder: Job("score", "outside", settings, {}, {"masks": masks, "predictions": content_key(folder)}, code)
        for folder in folders
    }


def _mask_files(video: Video) -> list[Path]:
    folders = video.object_folders.paths.values() if video.object_folders else [video.masks]
    return [path for frames in folders for path in frames.values()]


def _describe_cell(variant: Variant, truth: Truth, jobs: dict[Path, Job]) -> dict[str, Any]:
    masks = [f"{folder.resolve().name}@{jobs[folder].data['predictions'][:10]}" for folder in variant.folders.values()]
    unknown = {"generated": False, "holdout": None, "official": False, "origin": None}
    return {
        "settings": {"masks": masks, "evaluate_on": truth.name, "split": truth.split},
        "defaults": {},
        "pinned": ["masks"],
        "evaluated_on": {"dataset": truth.name, "split": truth.split, "layout": truth.layout, **unknown},
        "trained_on": [],
        "runs": [
            {"seed": seed, "infer": None, "score": jobs[folder].name, "jobs": [jobs[folder].name], "kept": []}
            for seed, folder in variant.folders.items()
        ],
    }


def _short_names(folders: list[Path]) -> list[str]:
    """Results get published, so only as many of the paths' last parts as tell them apart."""
    parts = [folder.absolute().parts for folder in folders]
    count = 1
    while len({each[-count:] for each in parts}) < len(set(parts)):
        count += 1
    return ["/".join(each[-count:]) for each in parts]
