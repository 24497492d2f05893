"""Inference jobs with one backbone are computed by one process. Nothing but the time may show it."""

import json
import os
import signal
from types import SimpleNamespace

import pytest
from timm.models import ResNet

from tests.forks import in_fork
from tests.micro import Folder, job_counts, masks_in, table_of
from vos_core.cli.run import call_stage, run
from vos_core.errors import InputError
from vos_core.jobs.execution import execute_together, open_job
from vos_core.jobs.siblings import SIBLINGS_VARIABLE, assign_siblings, assigned_siblings
from vos_core.models.stm import Stm
from vos_core.planning.siblings import GroupingSelector, family_of
from vos_core.propagation.merging import SumNormalisation

CELLS = ("stm-const-none", "stm-prod-sum", "stm-track-logit", "stm-often", "stm-ft", "feel-ref")
OFTEN = {"matrix": {"cells": {"stm-often": {"base": "stm-ref", "infer": {"memory_every": 1}}}}}
FROZEN = {"train": {"backbone_rate": 0}}
FRAMES = 10


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    settings = {"stm": {"reads": "separate"}, "train": {"steps": 20, "crop": 48}, "finetune": {"rate": 0.01}}
    study = Folder(tmp_path_factory.mktemp("trained"), OFTEN, FROZEN, table_of(*CELLS), settings)
    for cell in CELLS[-2:]:
        study.build(cell, until="infer")
    return study


@pytest.fixture(scope="module")
def alone(trained, tmp_path_factory):
    """Each cell's masks, from a process that computes no other's."""
    study = trained.copied_to(tmp_path_factory.mktemp("alone") / "study")
    study.build(*CELLS)
    masks = masks_of(study)
    assert len({str(each) for each in masks.values()}) == len(CELLS)  # else a mix-up would not show
    return masks


@pytest.fixture
def study(trained, tmp_path):
    study = trained.copied_to(tmp_path / "study")
    study.plan().freeze()
    return study


def folders_of(study, cells=CELLS):
    plan = study.plan()
    return {cell: study.results / plan.runs[cell][0].infer for cell in cells}


def masks_of(study):
    return {cell: masks_in(folder) for cell, folder in folders_of(study).items()}


def finished(study):
    return [cell for cell, folder in folders_of(study).items() if (folder / "record.json").exists()]


def run_together(study, cells):
    execute_together([open_job(folder / "job.json", 1) for folder in folders_of(study, cells).values()], call_stage)


def test_snakemake_groups_only_the_jobs_that_were_asked_for_and_each_stays_a_job_of_its_own(study, alone):
    def records():
        return {cell: json.loads((folder / "record.json").read_text()) for cell, folder in folders_of(study).items()}

    study.change({"tables": ["t", 3]})
    assert job_counts(study.snakemake("table_t", "--dry-run"))["infer"] == len(CELLS)
    study.snakemake("table_t", "--resources", "cpus=1", env={"CUDA_VISIBLE_DEVICES": ""})
    assert masks_of(study) == alone
    assert [len(record["computed_with"]) for record in records().values()] == [len(CELLS) - 1] * len(CELLS)

    before = records()
    study.quick_vos("rerun", "stm-prod-sum", "--from", "infer", "--yes")
    assert {cell: new["computed_with"] for cell, new in records().items() if new != before[cell]} == {
        "stm-prod-sum": []
    }
    assert masks_of(study) == alone
    assert len(list(study.results.glob("infer/*/masks"))) == len(CELLS)  # none of Table 3's others


def test_gc_takes_one_sibling_and_leaves_the_others_finished(study, alone):
    run_together(study, CELLS)
    folders = folders_of(study)
    study.change({"matrix": {"cells": {"stm-often": {"infer": {"memory_every": 2}}}}})
    study.quick_vos("gc", "--delete", "--yes")
    assert {cell: masks_in(folder) for cell, folder in folders.items()} == alone | {"stm-often": {}}
    assert set(CELLS) - set(finished(study)) == {"stm-often"}


def killed_at_the_seventh_frame(study, cells):
    frames, encode = [], Stm.encode

    def encode_or_die(model, images):
        frames.append(images)
        if len(frames) == 7:
            os.kill(os.getpid(), signal.SIGKILL)
        return encode(model, images)

    Stm.encode = encode_or_die
    run_together(study, cells)


def test_after_a_kill_each_job_resumes_from_its_own_videos_and_a_frame_passes_the_backbone_once(
    study, alone, monkeypatch
):
    in_fork(study.path, killed_at_the_seventh_frame, study, CELLS[1:3])
    assert [len(list(folder.glob("masks/[!.]*/*.png"))) for folder in folders_of(study).values()] == [0, 5, 5, 0, 0, 0]
    assert finished(study) == []

    passes, build = [], ResNet.__init__

    def build_counting(backbone, *arguments, **options):
        build(backbone, *arguments, **options)
        backbone.conv1.register_forward_hook(lambda *_: passes.append(1))

    monkeypatch.setattr(ResNet, "__init__", build_counting)
    run_together(study, CELLS)
    assert masks_of(study) == alone
    assert len(passes) == FRAMES


@pytest.mark.parametrize("leader", ["stm-const-none", "stm-prod-sum"])
def test_a_sibling_that_fails_takes_no_other_with_it(study, alone, leader, tmp_path, monkeypatch, capsys):
    def refuse(*_):
        raise InputError("no sums")

    monkeypatch.setattr(SumNormalisation, "normalise", refuse)
    monkeypatch.setenv(SIBLINGS_VARIABLE, str(tmp_path))
    monkeypatch.setattr(os, "environ", os.environ | {"CUDA_VISIBLE_DEVICES": ""})
    folders, plan = folders_of(study, CELLS[:3]), study.plan()
    names = {cell: plan.runs[cell][0].infer for cell in folders}
    assign_siblings(plan.graph.jobs[names.pop(leader)], list(names.values()))
    for cell in (leader, *names):
        if cell == "stm-prod-sum":
            with pytest.raises(InputError, match="no sums"):
                run(folders[cell] / "job.json")
        else:
            run(folders[cell] / "job.json")
    assert "Each goes on alone" in capsys.readouterr().out
    assert [cell for cell, folder in folders.items() if (folder / "failure.json").exists()] == ["stm-prod-sum"]
    assert finished(study) == ["stm-const-none", "stm-track-logit"]
    assert all(masks_of(study)[cell] == alone[cell] for cell in finished(study))


@pytest.mark.parametrize(("cores", "sizes"), [(1, [6]), (2, [3, 3]), (4, [2, 2, 1, 1]), (6, [1] * 6), (64, [1] * 6)])
def test_groups_leave_no_core_idle_and_their_jobs_wait_for_them(trained, cores, sizes, tmp_path, monkeypatch):
    monkeypatch.setenv(SIBLINGS_VARIABLE, str(tmp_path))
    plan = trained.plan()
    jobs = {cell: plan.graph.jobs[plan.runs[cell][0].infer] for cell in CELLS}
    scheduler = SimpleNamespace(running=set(), job_selector=lambda ready: sorted(ready)[:cores])
    select = GroupingSelector(scheduler, dict(jobs), plan.graph)
    scheduler.running |= set(leaders := select(CELLS))
    assert [1 + len(assigned_siblings(jobs[cell], trained.results)) for cell in leaders] == sizes
    assert not select(others := set(CELLS) - scheduler.running)
    scheduler.running.clear()
    assert set(select(others)) == set(sorted(others)[:cores])
    assert not list(tmp_path.iterdir())  # no job is in a second group


def test_another_backbone_other_data_and_a_users_code_make_no_siblings(tmp_path):
    cells = {
        "own": {"base": "stm-ref", "infer": {"background": "mine:Low"}},
        "thawed": {"base": "stm-ref", "train": {"backbone_rate": 0.1}},
        "thawed-hard": {"base": "thawed", "infer": {"feedback": "hard"}},
        "larger": {"base": "stm-ref", "network": {"resolution": 64}},
    }
    names = ("stm-ref", "stm-mi", "stm-test", *cells)
    study = Folder(tmp_path, FROZEN, {"matrix": {"cells": cells}}, table_of(*names))
    (tmp_path / "mine.py").write_text(
        "from vos_core.propagation.merging import ConstantBackground\nclass Low(ConstantBackground): pass\n"
    )
    plan, families = study.plan(), {}
    for cell in names:
        families.setdefault(family_of(plan.graph.jobs[plan.runs[cell][0].infer], plan.graph), []).append(cell)
    expected = [["stm-ref", "stm-mi"], ["stm-test"], ["own"], ["thawed", "thawed-hard"], ["larger"]]
    assert list(families.values()) == expected
