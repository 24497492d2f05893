"""CPU time of the everyday commands, through Snakemake, `vos` and Python.

    python -m benchmarks.interfaces DAVIS MASKS [CASE ...]

MASKS are any method's for the val videos. Nothing is trained: each run of a real plan gets those masks, and their
scores scaled at random. The cases are laptop, laptop-9-seeds, tuning, controls, masks and own-commands.
"""

import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import chdir
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from vos_core.files import write_json
from vos_core.jobs.job import STAMP
from vos_core.planning.plan import Plan, load_plan
from vos_core.scoring.evaluate import score_videos
from vos_core.scoring.truth import open_truth

CHECKOUT = Path(__file__).resolve().parents[1]
VOS, SNAKEMAKE = ("-m", "vos_core"), ("-m", "snakemake", "--cores", "1")
SCORE = """import pathlib, sys
from vos_core.scoring.evaluate import score_videos
from vos_core.scoring.truth import open_truth
score_videos(open_truth(pathlib.Path(sys.argv[1]), "val")[0], pathlib.Path(sys.argv[2]))"""
STUDIES = {
    "laptop": ("laptop", 1),
    "laptop-9-seeds": ("laptop", 9),
    "tuning": ("tuning", 1),
    "controls": ("controls", 3),
}


def cpu_seconds(*arguments: Any) -> float:
    """Of Python with these arguments, and of all that it starts."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    environment = os.environ | {"PYTHONPATH": str(CHECKOUT)}
    done = subprocess.run([sys.executable, *map(str, arguments)], env=environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{arguments} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def show(work: str, *arguments: Any) -> None:
    print(f"{cpu_seconds(*arguments):7.2f} s  {work}", flush=True)


def show_call(call: str) -> None:
    show(call, "-c", f"import vos_core; vos_core.{call}")


def scaled(scores: dict[str, Any], rng: np.random.Generator) -> dict[str, Any]:
    objects = {}
    for name, found in scores["objects"].items():
        factor = rng.uniform(0.8, 1)
        keys = ("G", "J", "F", "J_frames", "F_frames")
        objects[name] = found | {key: np.multiply(found[key], factor).tolist() for key in keys}
    means = {key: np.mean([found[key] for found in objects.values()]).item() for key in ("G", "J", "F")}
    return scores | means | {"scored": True, "objects": objects}


def finish(plan: Plan, davis: Path, masks: Path) -> None:
    scores, rng = score_videos(open_truth(davis, "val")[0], masks).as_dict(), np.random.default_rng(0)
    plan.freeze()
    for name, job in plan.graph.jobs.items():
        record = {"key": job.key, "code": job.code, "finished": "2026-01-01", "seconds": 9.0, "device": "CPU"}
        write_json(plan.results / name / "record.json", record | {"versions": {}, "steps": 400, "videos": 35})
        if job.stage == "infer":
            (plan.results / name / "masks").symlink_to(masks)
        elif job.stage == "score":
            write_json(plan.results / name / "scores.json", scaled(scores, rng))
    plan.freeze()  # stamps them


def time_study(name: str, seeds: int, davis: Path, masks: Path) -> None:
    file, edit = Path(f"workflow/studies/{name}.yaml"), Path("edit.yaml")
    settings = [f"seeds={list(range(seeds))}", "test_dev=false", "precision=fp32"]
    settings += [] if name == "controls" else [f"davis={davis}"]
    flags = ("--configfile", file, edit, "--config", *settings)
    edit.write_text("{}")
    plan = load_plan(Path.cwd(), [file], settings)
    print(f"{len(plan.runs)} cells, {len(plan.graph.jobs)} jobs")
    show("snakemake -n, with all to do", *SNAKEMAKE, "-n", *flags)
    finish(plan, davis, masks)
    show("snakemake, all tables and the report", *SNAKEMAKE, *flags)
    show("snakemake, with nothing to do", *SNAKEMAKE, *flags)
    show("vos status", *VOS, "status", *flags)
    if name == "laptop":
        for caption, target in (("One", "table1"), ("Another", "tables")):
            edit.write_text(json.dumps({"matrix": {"tables": {"1": {"caption": caption}}}}))
            show(f"snakemake {target}, after a caption edit", *SNAKEMAKE, target, *flags)
        time_bundle(plan.results)
    edit.write_text("train: {steps: 401}")
    show("vos gc, after train.steps has changed", *VOS, "gc", *flags)
    show("vos plan --no-probe, likewise", *VOS, "plan", "--no-probe", *flags)


def time_bundle(results: Path) -> None:
    show("vos export", *VOS, "export", "--out", "all.bundle.xz")
    show("vos rebuild", *VOS, "rebuild", "all.bundle.xz", "--out", "rebuilt")
    show_call(f"load_results('{results}')")
    show_call("load_results('all.bundle.xz')")
    show_call("load_results('all.bundle.xz', per='frame')")
    show_call("load_breakdown('all.bundle.xz', 'stm-ref', 'stm-mi')")


def time_masks(davis: Path, masks: Path) -> None:
    show("vos components", *VOS, "components")
    show("vos score", *VOS, "score", "--gt", davis, "--pred", masks, "--workers", "1")
    show("score_videos", "-c", SCORE, davis, masks)
    copy = shutil.copytree(masks, "copy")
    show("vos compare", *VOS, "compare", "--gt", davis, "--out", "cli", "--workers", "1", f"a={masks}", f"b={copy}")
    for out in ("python", None):
        show_call(f"compare({dict(a=str(masks), b=copy)}, '{davis}', {out=}, workers=1)")


def time_own_commands(davis: Path, masks: Path) -> None:
    """Commands that do next to nothing, so that the rest is ours."""
    cell = {"code": "examples/own_repository", "train_on": "davis"}
    cell["train_command"] = "env DATA={data} touch {out}/{seed}"
    cell["infer_command"] = f"env DATA={{data}} TRAINED={{trained}} cp -r {masks}/. {{out}}"
    table = {"title": "Own", "columns": {"Cell": []}, "groups": [[{"labels": ["own"], "cell": "own"}]]}
    study = {"davis": str(davis), "tables": ["own"], "matrix": {"cells": {"own": cell}, "tables": {"own": table}}}
    (file := Path("own.yaml")).write_text(json.dumps(study))
    plan = load_plan(Path.cwd(), [file])
    (check,) = plan.preflight
    splits = [f"--split={split}" for split in plan.graph.jobs[check].data]
    show(f"vos check {' '.join(splits)}", *VOS, "check", davis, *splits)
    show("snakemake, the same check", *SNAKEMAKE, plan.results / check / STAMP, "--configfile", file)
    show("snakemake, the cell", *SNAKEMAKE, plan.results / "cells/own/scores.json", "--configfile", file)


def main(davis: Path, masks: Path, cases: list[str]) -> None:
    timers: dict[str, Callable[[Path, Path], None]]
    timers = {case: partial(time_study, *study) for case, study in STUDIES.items()}
    timers |= {"masks": time_masks, "own-commands": time_own_commands}
    if not timers.keys() >= set(cases):
        sys.exit(__doc__)
    for case in cases or timers:
        print(f"{case}:")
        with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
            cpu_seconds(*VOS, "init", ".")
            timers[case](davis, masks)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).absolute(), Path(sys.argv[2]).absolute(), sys.argv[3:])
