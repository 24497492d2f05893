from dataclasses import replace

from tests.micro import Folder, table_of, write_data
from vos_core.files import write_json
from vos_core.study.upkeep import keep_old_code


def test_gc_spares_old_results_that_a_cell_names_by_path(tmp_path):
    study = Folder(tmp_path, table_of("msk-m"))
    study.plan().freeze()
    old_training, old_inference = study.job("msk-m", "train"), study.job("msk-m", "infer")
    named, forgotten = (study.results / "set-aside" / name for name in ("named", "forgotten"))
    for folder in (old_inference, named, forgotten):
        (folder / "masks/video").mkdir(parents=True)
        (folder / "masks/video/00000.png").write_text(folder.name)
    cells = {"old": {"masks": str(old_inference / "masks")}, "older": {"masks": str(named / "masks")}}
    study.change({"train": {"steps": 5}, "matrix": {"cells": cells}})
    study.vos("gc", "--delete")
    assert [folder.exists() for folder in (old_inference, named, old_training, forgotten)] == [True, True, False, False]


def test_a_training_spared_that_way_does_not_let_gc_delete_all_the_others(tmp_path):
    study = Folder(tmp_path, table_of("msk-m", "msk-mi"))
    study.plan().freeze()
    trainings = [study.job(cell, "train") for cell in ("msk-m", "msk-mi")]
    for folder in trainings:
        write_json(folder / "record.json", {})
    study.change({"train": {"steps": 5}, "matrix": {"cells": {"old": {"masks": str(trainings[0])}}}})
    assert "Nothing is trained" in study.vos("gc", "--delete", ok=False)


def test_keeping_old_results_does_not_keep_an_old_data_check(tmp_path):
    study = Folder(tmp_path, table_of("msk-m"), write_data(tmp_path / "data"))
    for job in (plan := study.plan()).graph.jobs.values():
        if job.stage in ("check", "pack"):
            (old := replace(job, code="old")).freeze(plan.results)
            write_json(plan.results / old.name / "record.json", {})
    kept = keep_old_code(study.plan())
    done = {job.stage: kept.is_done(name) for name, job in kept.graph.jobs.items()}
    assert done["pack"] and not done["check"]
