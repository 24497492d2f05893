"""What a user sees of a study, and which study a command without flags means."""

import os
import pty
import re
import subprocess
import sys

import pytest

from tests.micro import Folder, table_of
from tests.own_repository import write_files
from vos_core.cli.main import main
from vos_core.files import write_json
from vos_core.jobs.job import Job
from vos_core.jobs.status import cells_of_jobs, run_status
from vos_core.jobs.tensorboard import link_runs
from vos_core.planning.terminal.time_left import seconds_left, shared_durations
from vos_core.planning.warm_start import WarmParent
from vos_core.study.loading import suggest

BROKEN = "class Broken:\n    def start(self, *_): 1 / 0\n    def step(self, *_): 1 / 0\n"


def vos(*arguments):
    """In this process. Returns what it exits with."""
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as ending:
        patch.setattr(sys, "argv", ["vos", *arguments])
        main()
    return ending.value.code


def in_a_terminal(study, *arguments):
    screen, terminal = pty.openpty()
    command, chunks = study.command("snakemake", *arguments, "--cores", 2), []
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "40"}
    with subprocess.Popen(command, cwd=study.path, env=environment, stdout=terminal, stderr=terminal):
        os.close(terminal)
        with pytest.raises(OSError):  # how a terminal says that its last writer has gone
            while True:
                chunks.append(os.read(screen, 4096))
    os.close(screen)
    return re.sub(r"\x1b\[[?0-9;]*[a-zA-Z]", "", b"".join(chunks).decode())


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    """A run in which one table was finished and another's cell failed."""
    study = Folder(tmp_path_factory.mktemp("study"), table_of("msk-m", "msk-again"))
    cells = {"msk-again": {"base": "msk-m"}, "broken": {"tracker": "broken:Broken"}}
    table = table_of("broken")["matrix"]["tables"]["t"]
    study.change({"tables": ["t", "u"], "matrix": {"cells": cells, "tables": {"u": table}}})
    (study.path / "broken.py").write_text(BROKEN)
    study.build("msk-m", until="score")
    return study, study.snakemake("table_t", "table_u", ok=False)


def test_a_run_goes_by_cell_names_and_ends_with_its_table_and_its_failure(ran):
    study, output = ran
    score = f"{study.scores('msk-m')['G']:.1f}"
    assert re.search(rf"\[./3\] score +msk-m, msk-again +G {score}", output)
    ending = output.partition("Complete log")[2]
    assert re.search(rf"msk-again +{score}", ending) and str(study.results / "tables/table_t.md") in ending
    assert re.search(r"for broken:\n.*ZeroDivisionError", ending)
    assert f"log: {study.job('broken', 'track')}/log.txt" in ending
    assert "table_u.md" not in output and "jobid" not in output
    assert "jobid" in next(study.path.glob(".snakemake/log/*")).read_text()


def test_a_finished_table_is_shown_whole_in_a_narrow_terminal(ran):
    study, _ = ran
    output = in_a_terminal(study, "table_t")
    assert "Nothing to be done" in output
    assert re.search(r"msk-again +{G:.1f} +{J:.1f} +{F:.1f}".format(**study.scores("msk-m")), output)


def test_without_flags_status_shows_the_last_study_and_nothing_is_changed(ran, monkeypatch, capsys):
    study, _ = ran
    monkeypatch.chdir(study.path)
    assert vos("status") == 0
    shown = capsys.readouterr().out
    assert "micro (--configfile micro.yaml)" in shown and "job for broken failed" in shown
    for command in (["rerun", "msk-m"], ["keep"], ["gc", "--delete", "--yes"]):
        assert "For micro, which ran last, add --configfile micro.yaml" in vos(*command)


def test_tensorboard_finds_a_shared_training_under_each_cell_and_seed(tmp_path):
    study = Folder(tmp_path, table_of("msk-m", "msk-bptt"), {"seeds": [0, 3]})
    runs = study.results / "tensorboard"
    write_files(runs, {"mine/events": ""})
    for seeds in ("[0, 1]", "[0, 3]"):
        plan = study.plan(f"seeds={seeds}")
        plan.freeze()
        link_runs(plan)
    assert (runs / "mine/events").exists() and not list(runs.glob("*/seed1"))
    links = {str(link.relative_to(runs)): link.resolve() for link in runs.glob("*/*/*")}
    stages = [("msk-m", "train"), ("msk-bptt", "train"), ("msk-bptt", "bptt")]
    assert links.keys() == {f"{cell}/seed{seed}/{stage}" for cell, stage in stages for seed in (0, 3)}
    assert links["msk-m/seed3/train"] == links["msk-bptt/seed3/train"]
    assert Job.load(links["msk-m/seed3/train"].with_name("job.json")).settings["seed"] == 3


def test_a_run_waits_for_its_cost_which_can_be_measured_again(tmp_path):
    study = Folder(tmp_path, table_of("msk-m"), {"matrix": {"tables": {"t": {"costs": ["fps"]}}}})
    (plan := study.plan()).freeze()
    (run,) = plan.runs["msk-m"]
    for name in plan.graph.jobs.keys() - {run.cost}:
        write_json(study.results / name / "record.json", {"finished": "2026-01-01"})
    assert run_status(plan, run).job == run.cost and cells_of_jobs(plan)[run.cost] == "msk-m"
    write_json(study.results / run.cost / "record.json", {"finished": "2026-01-01"})
    assert run_status(plan, run).state == "done"
    assert "moves 1 finished jobs" in study.quick_vos("rerun", "msk-m", "--from", "cost", "--no-build")
    assert plan.is_done(run.score) and not plan.is_done(run.cost)


def test_a_job_that_cannot_start_leaves_the_next_to_run(tmp_path):
    parent = WarmParent(f"{sys.executable} -m vos_core", dict(os.environ))
    try:
        assert parent.fork(["run", "--help"], str(tmp_path / "gone/log.txt")).wait() == 1
        assert parent.fork(["run", "--help"], str(tmp_path / "log.txt")).wait() == 0
    finally:
        parent.close()
    assert "Run one job" in (tmp_path / "log.txt").read_text()


def test_the_time_left_follows_the_pace_of_like_jobs_and_the_longest_chain():
    def job(stage, label, **parents):
        return Job(stage, label, {}, parents, {}, "")

    jobs = {"a": job("train", "stm-m"), "b": job("train", "feelvos-m"), "c": job("train", "stm-all")}
    jobs["d"] = job("bptt", "stm-all", weights="c")
    work = {"a": 10, "b": 10, "c": 20, "d": 5}
    assert seconds_left(jobs, work, {}, {}, 1) is None
    durations, left = {"a": 100, "b": 900}, {"b": 50}
    assert seconds_left(jobs, work, durations, left, at_once=1) == 50 + 200 + 50
    assert seconds_left(jobs, work, durations, left, at_once=8) == 200 + 50


def test_a_job_that_computes_its_siblings_does_not_pass_for_a_slow_one():
    jobs = {name: Job("infer", "stm-ref", {}, {}, {}, "") for name in "abcdef"}
    durations = shared_durations({"a": 400}, siblings=["b", "c", "d"])
    assert seconds_left(jobs, dict.fromkeys(jobs, 1), durations, left={"a": 30}, at_once=1) == 30 + 2 * 100


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("sedes", "seeds"), ("Top-K", "top_k"), ("train.rat", "train.rate"), ("bakground_rul", "background_rule")]
    + [(far, None) for far in ("speed", "lr", "train.date_", "stm-none", "top_p_share", "ground_rule")],
)
def test_only_a_close_name_is_suggested(typed, meant):
    known = ["seeds", "top_k", "train.rate", "background_rule", "stm-ref", "l2"]
    assert suggest(typed, known) == (f" Did you mean '{meant}'?" if meant else "")


@pytest.mark.parametrize(
    ("arguments", "flag"),
    [
        ("score --gt a --pred b --pred=c", "--pred"),
        ("rerun cell --seed 1 --seed 2", "--seed"),
        ("plan --probe --no-probe", "--probe or --no-probe"),
    ],
)
def test_a_flag_given_twice_is_refused(arguments, flag):
    assert vos(*arguments.split()) == f"error: {flag} is given twice. Give it once."
