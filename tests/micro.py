"""A study small enough for tests, and ways to run it: in this process, or as users do."""

import io
import json
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import yaml
from PIL import Image

from tests.forks import in_fork
from vos_core.cli.main import main
from vos_core.cli.run import call_stage
from vos_core.data.generate import generate
from vos_core.data.masks import write_mask
from vos_core.jobs.execution import execute, open_job
from vos_core.planning.plan import load_plan
from vos_core.study.loading import merge

CHECKOUT = Path(__file__).resolve().parents[1]
GENERATED = dict(seed=0, height=48, width=64, frames=5, train=3, val=2, test_dev=1, stills=3)
NETWORK = dict(
    backbone="test_resnet", stages=3, width=16, skip_width=8, aspp_rates=[2], resolution=48, head_start=False
)
OPTIONS = {
    "masktrack": {},
    "feelvos": dict(embedding=8, radius=2, reference_pixels=64, head_layers=1),
    "stm": dict(key=8, value=8, memory_encoder="full", other_masks=False),
}
MICRO = dict(
    name="micro",
    generated=GENERATED,
    network=NETWORK | {"head_start": True},
    backbone_weights="random",
    feelvos=OPTIONS["feelvos"],
    stm=OPTIONS["stm"] | {"memory_encoder": "light"},
    train=dict(steps=4, batch=2, crop=32, rate=3e-3, data={"davis": {"held_out": 0}}),
    finetune=dict(samples_per_object=1, samples_per_video=2),
    precision="fp32",
    compute=dict(threads=1),
)


def model_settings(method, cues="M+I+Ref", options=(), **network):
    return dict(method=method, cues=cues, network=NETWORK | network, options=OPTIONS[method] | dict(options))


def table_of(*cells):
    """Settings that select one table of these cells."""
    rows = [{"labels": [cell], "cell": cell} for cell in cells]
    return {"tables": ["t"], "matrix": {"tables": {"t": {"title": "T", "columns": {"Cell": []}, "groups": [rows]}}}}


def write_data(root, **changes):
    """Generated videos as a user's own data. Returns the settings that point at them."""
    generate(root, **(GENERATED | changes))
    return {"davis": str(root / "DAVIS"), "stills": str(root / "stills")}


def edit_mask(path):
    labels = np.array(Image.open(path))
    write_mask(path, np.roll(labels, 3, axis=1))


class Folder:
    """A study folder. With `own_code` it has its own copy of the package, as a checkout does, for tests to edit."""

    def __init__(self, path, *layers, own_code=False):
        self.path, self.settings = Path(path), MICRO
        self.path.mkdir(parents=True, exist_ok=True)
        for part in ("workflow", "profiles"):
            shutil.copytree(CHECKOUT / part, self.path / part, ignore=lambda *_: ["rules"], dirs_exist_ok=True)
        for part in ("vos_core", "workflow/rules") if own_code else ():
            shutil.copytree(CHECKOUT / part, self.path / part, dirs_exist_ok=True)
        for part in ("Snakefile", "config.yaml"):
            shutil.copy(CHECKOUT / part, self.path)
        self.change({"results": str(self.path / "results")}, *layers)

    @property
    def results(self):
        return self.path / "results/micro"

    def change(self, *layers):
        for layer in layers:
            self.settings = merge(self.settings, layer)
        (self.path / "micro.yaml").write_text(yaml.safe_dump(self.settings, sort_keys=False))

    def plan(self, *overrides):
        return load_plan(self.path, [self.path / "micro.yaml"], overrides)

    def build(self, *cells, until=None):
        """Run the cells' jobs in this process, which spares each the import of torch."""
        plan = self.plan()
        plan.freeze()
        wanted = {job for cell in cells for job in plan.jobs_of(cell)}
        first = [job for check in plan.preflight for job in plan.graph.lineage(check)]
        for name in dict.fromkeys([*first, *(job for job in plan.graph.jobs if job in wanted)]):
            if plan.graph.jobs[name].stage == until:
                break
            execute(open_job(self.results / name / "job.json", threads=1), call_stage)
        return plan

    def build_apart(self, *cells, until=None, killed_after=None):
        """In a process of its own and in the study folder, as a plug-in's jobs need."""
        return in_fork(self.path, _build, self, cells, until, killed_after)

    def quick_vos(self, *arguments, ok=True, typed=""):
        """A command in a process that has its imports done."""
        status, output = in_fork(self.path, _vos, [*map(str, arguments), "--configfile", "micro.yaml"], typed)
        assert (status == 0) == ok and "Traceback" not in output, output
        return output

    def copied_to(self, path, copy_file=shutil.copy):
        """By default as `cp -r` copies: with new file times, in no order that means anything."""
        copy = Folder.__new__(Folder)
        copy.path, copy.settings = Path(path), self.settings
        shutil.copytree(self.path, copy.path, copy_function=copy_file, symlinks=True)
        if Path(self.settings["results"]).is_absolute():
            copy.change({"results": str(copy.path / "results")})
        return copy

    def job(self, cell, stage):
        return next(self.results / name for name in self.plan().jobs_of(cell) if name.startswith(f"{stage}/"))

    def scores(self, cell):
        return json.loads((self.job(cell, "score") / "scores.json").read_text())

    def command(self, program, *arguments, study=True):
        return [sys.executable, "-m", program, *map(str, arguments), *(["--configfile", "micro.yaml"] * study)]

    def run(self, program, *arguments, study=True, ok=True, env=()):
        done = subprocess.run(
            self.command(program, *arguments, study=study),
            cwd=self.path,
            env=os.environ | {"COLUMNS": "200"} | dict(env),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert (done.returncode == 0) == ok, done.stdout
        return done.stdout

    def snakemake(self, *arguments, **options):
        return self.run("snakemake", *arguments, "--cores", 8, **options)

    def vos(self, *arguments, **options):
        return self.run("vos_core", *arguments, **options)


def _build(study, cells, until, killed_after):
    """`killed_after` names a file: the process dies as soon as it has written one of that name."""
    replace = Path.replace

    def replace_then_die(path, target):
        replace(path, target)
        if Path(target).name == killed_after:
            os.kill(os.getpid(), signal.SIGKILL)

    Path.replace = replace_then_die
    study.build(*cells, until=until)


def _vos(arguments, typed):
    sys.argv, sys.stdin = ["vos", *arguments], io.StringIO(typed)
    os.environ["COLUMNS"] = "200"
    main()


def job_counts(snakemake_output):
    """Snakemake's own table of what it would run."""
    if "Nothing to be done" in snakemake_output:
        return {}
    if real_run := re.search(r"To run: (.*)\.", snakemake_output):
        return {rule: int(count) for count, rule in map(str.split, real_run[1].split(", "))}
    lines = snakemake_output.split("Job stats:")[1].split("\ntotal")[0].splitlines()[3:]
    return {rule: int(count) for rule, count in map(str.split, lines)}


def masks_in(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in sorted(folder.rglob("*.png"))}
