from tests.micro import Folder, table_of
from vos_core.files import write_json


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
