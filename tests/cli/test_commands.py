import re
import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.micro import CHECKOUT, Folder, job_counts, table_of
from vos_core.cli.options import repeat_flags


def test_config_flags_take_several_values_as_snakemakes_do():
    typed = "rerun --configfile a.yaml b.yaml --config x=1 y=2 cell --from infer"
    expected = "rerun --configfile a.yaml --configfile b.yaml --config x=1 --config y=2 cell --from infer"
    assert repeat_flags(typed.split()) == expected.split()


def test_snakemake_refuses_bad_settings_and_names_without_a_traceback(tmp_path):
    study = Folder(tmp_path)
    outputs = {
        "Did you mean 'seeds'?": study.snakemake("tables", "--config", "sedes=[1]", ok=False),
        "Did you mean 'stm-ref'?": study.snakemake(study.results / "cells/stm-rfe/scores.json", ok=False),
        "only the last --configfile": study.snakemake("tables", "--configfile", "config.yaml", ok=False),
    }
    for message, output in outputs.items():
        assert message in output
        assert "Traceback" not in output


def test_plans_estimate_grows_with_the_work(tmp_path):
    study = Folder(tmp_path, table_of("stm-all", "msk-video"), {"train": {"steps": 10**6}})
    lines = study.vos("plan").splitlines()
    assert lines[-1].startswith("This is estimated")  # and not a library's complaints at exit
    rows = {line.split()[0]: line for line in lines if line.strip()}
    hours = {stage: re.search(r"(\d+):\d\d:\d\d", rows[stage])[1] for stage in ("train", "infer")}
    assert "day" in rows["train"] or int(hours["train"]) > 0
    assert hours["infer"] == "0"


def test_a_wheel_makes_a_study_folder_that_plans_with_the_installed_rules(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=CHECKOUT, check=True
    )
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    study, installed = Folder(tmp_path / "micro"), {"PYTHONPATH": str(tmp_path / "site")}
    study.vos("init", tmp_path / "new", study=False, env=installed)
    assert "exists already" in study.vos("init", tmp_path / "new", study=False, env=installed, ok=False)
    shutil.copy(study.path / "micro.yaml", tmp_path / "new")
    study.path = tmp_path / "new"
    assert not list(study.path.rglob("*.smk"))
    with (tmp_path / "site/vos_core/template/workflow/rules/main.smk").open("a") as rules:
        rules.write('print("An upgrade reached this folder.")\n')
    output = study.snakemake("-n", env=installed)
    assert job_counts(output)["write_table"] == 8
    assert "An upgrade reached this folder." in output


def test_a_process_that_has_imported_triton_ends_in_silence():
    pytest.importorskip("triton")
    script = "from vos_core.cli.imports import heavy_imports\nwith heavy_imports():\n    import triton"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stderr == ""
