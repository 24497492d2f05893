"""A plan's cells and claims as plain data: all that tables know of them."""

import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from vos_core.errors import InputError
from vos_core.files import read_json
from vos_core.jobs.job import IMPORTED
from vos_core.planning.datasets import Split
from vos_core.planning.plan import Plan
from vos_core.planning.planned_run import PlannedRun
from vos_core.study.cells import select
from vos_core.study.commands import arguments_of
from vos_core.study.loading import suggest
from vos_core.study.tables import GENERATED_VIDEOS

DAVIS_2017_SHA256 = "e3d0b5b77c3d031b000a19e0e25e3e2cac65d183755601bc2cf066df1a2aa492"  # of the train-val archive
DAVIS_ARCHIVES = "https://data.vision.ee.ethz.ch/csergi/share/davis/DAVIS-2017-"
# Of an absolute path in a command. Its last part stays, and so does the name of an environment: torch2/bin/python.
FOLDERS = re.compile(r"(?<![^\s=])~?/(?:(?![^\s/]+/bin/)[^\s/]+/(?=\S))*")


def describe_claims(plan: Plan) -> list[dict[str, Any]]:
    """A claim may name cells that the study leaves out, but none that the matrix lacks."""
    claims = {name: claim for name, claim in plan.study.matrix.claims.items() if claim}
    left_out = {name: [cell for cell in claim.cells if cell not in plan.runs] for name, claim in claims.items()}
    if any(left_out.values()):
        known, _ = select(plan.study.model_copy(update={"tables": "all", "test_dev": True}))
        unknown = [(name, cell) for name, cells in left_out.items() for cell in cells if cell not in known]
        if unknown:
            raise InputError(*(f"claim {n}: there is no cell '{c}'.{suggest(c, known)}" for n, c in unknown))
    return [
        {"name": name, **claim.model_dump(mode="json"), "cells": claim.cells, "left_out": left_out[name]}
        for name, claim in claims.items()
    ]


def describe_split(plan: Plan, split: Split) -> dict[str, Any]:
    """Generated videos stand in for the data set `davis`, and a hold-out for `val`, but neither goes by that name."""
    checksum = plan.graph.jobs[split.producer].settings.get("sha256") if split.producer else None
    holdout = split.source.holdout if split.name != "test-dev" else None
    return {
        "dataset": GENERATED_VIDEOS if split.generated and split.dataset == "davis" else split.dataset,
        "split": "hold-out from train" if holdout and split.name == "val" else split.name,
        "layout": None if split.generated else split.source.layout,
        "generated": split.generated,
        "holdout": holdout,
        "for_tuning": split.for_tuning,
        "official": checksum == DAVIS_2017_SHA256,
        "origin": None if split.generated or checksum == DAVIS_2017_SHA256 else _origin(plan, split),
    }


def _origin(plan: Plan, split: Split) -> str | None:
    """The name of its folder or archive. Tables get published, so never the path to it."""
    if split.producer:
        url = plan.graph.setup.urls[split.producer]
        return None if url.startswith(DAVIS_ARCHIVES) else Path(urlsplit(url).path).name
    folder = Path(os.path.normpath(split.source.root)).name
    folders = split.source.folders("train" if split.source.holdout and split.name == "val" else split.name)
    if folders and folders.frames:
        folder += f"/{folders.frames.name if folders.frames.is_absolute() else folders.frames.as_posix()}"
    return f"the folder {folder}"


def describe_cell(plan: Plan, runs: list[PlannedRun]) -> dict[str, Any]:
    def describe_setting(value: Any) -> Any:
        """Tables get published, so an absolute path gives way to its last part and its content's key."""
        if isinstance(value, list):
            return [describe_setting(item) for item in value]
        if not isinstance(value, str) or not value.startswith(("/", "~/")):
            return value
        key = runs[0].datasets.files.get(Path(value).expanduser())
        return Path(value).name + (f"@{key[:10]}" if key else "")

    def describe_run(run: PlannedRun) -> dict[str, Any]:
        jobs = plan.graph.lineage(run.score)
        kept = [name for name in plan.lineage(run) if name in plan.graph.kept]
        imported = {"imported": read_json(file)} if (file := plan.results / run.score / IMPORTED).exists() else {}
        return {"seed": run.seed, "infer": run.infer, "score": run.score, "jobs": jobs, "kept": kept} | imported

    evaluated = describe_split(plan, runs[0].evaluated)
    settings = {name: describe_setting(value) for name, value in runs[0].settings.items()} | runs[0].numerics
    for name in settings.keys() & {"train_command", "infer_command"}:
        settings[name] = FOLDERS.sub("", " ".join(arguments_of(runs[0].settings[name])))
    settings |= {"evaluate_on": evaluated["dataset"], "split": evaluated["split"]}
    if "train.data" in settings and plan.study.davis == "generated":
        entries = settings["train.data"].items()
        settings["train.data"] = {GENERATED_VIDEOS if name == "davis" else name: entry for name, entry in entries}
    return {
        "settings": settings,
        "defaults": {path: value for path, value in runs[0].available.defaults.items() if path in settings},
        "pinned": sorted(runs[0].cell.pinned),
        "evaluated_on": evaluated,
        "trained_on": [describe_split(plan, split) for split in runs[0].trained_on],
        "cost": runs[0].cost,
        "tuned_by": runs[0].tuned_by,
        "runs": [describe_run(run) for run in runs],
    }
