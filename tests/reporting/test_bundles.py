import json
import lzma
import shutil
import zlib
from pathlib import Path

import numpy as np
import pytest
import yaml

import vos_core
from tests.reporting.fabricate import GENERATED, Fabricated, lines_of
from vos_core.cli import bundles as commands
from vos_core.errors import InputError
from vos_core.files import write_json
from vos_core.jobs.job import Job
from vos_core.jobs.reads import Read, add_read
from vos_core.planning.export import describe_for_export, remember_study
from vos_core.reporting.bundles import rebuilding, storage
from vos_core.reporting.bundles.bundle import Bundle, job_entry, with_seeds
from vos_core.reporting.bundles.merging import open_merged
from vos_core.reporting.publish import publish

CELLS = {
    "rates": {"base": "stm-ref", "grid": {"train.rate": [0.001, 0.01]}},
    "untrained": {"tracker": "tests.reporting.own_components:Tracker"},
}
RATES = {"title": "Rates", "columns": {"Rate": ["train.rate"]}, "groups": [[{"cell": "rates"}]]}
OTHERS = {
    "title": "Others",
    "columns": {"Row": []},
    "groups": [[{"labels": [cell], "cell": cell} for cell in ("stm-ref", "stm-ft", "untrained", "msk-m")]],
}
CLAIM = {"text": "Fine-tuning helps", "contrasts": [{"cell": "stm-ft", "versus": "stm-ref"}]}
MATRIX = {"cells": CELLS, "tables": {"rates": RATES, "others": OTHERS}, "claims": {"ft": CLAIM}}


@pytest.fixture(autouse=True)
def only_tables(monkeypatch, request):
    """The report and the PDF take most of the time, so one test has them."""

    def unless_report(publication, *arguments):
        if publication["kind"] != "report":
            publish(publication, *arguments)

    if "whole_rebuild" not in request.node.name:
        monkeypatch.setattr(rebuilding, "publish", unless_report)
        monkeypatch.setattr(rebuilding, "compile_pdf", lambda *_: None)


def run_study(folder, pending=(), luck=0, **settings):
    """A run's scores depend on its cell and seed alone, as on any machine that is deterministic."""
    study = Fabricated(folder, **{"tables": ["rates", "others"], "matrix": MATRIX} | settings)
    for cell, runs in study.plan.runs.items():
        for run in (run for run in runs if (cell, run.seed) not in pending):
            rng = np.random.default_rng([zlib.crc32(cell.encode()), 0 if cell == "untrained" else run.seed, luck])
            study.score(cell, run.seed, [40 + 3 * video + rng.normal(0, 1, 1 + video % 2) for video in range(8)])
    return study


def export(study, seeds=None):
    described = describe_for_export(study.plan)
    bundle = Bundle.of_results(with_seeds(described, seeds) if seeds else described, study.results)
    storage.write_bundle(bundle, path := study.results.with_name(f"{seeds}.bundle.xz"))
    return path


def texts_in(folder):
    files = [*folder.glob("tables/*"), *folder.glob("cells/*/*")]
    return {str(file.relative_to(folder)): file.read_text() for file in files if file.suffix != ".pdf"}


def own_texts(study):
    for name in study.publications.keys() - {"report/all"}:
        study.publish(name)
    return texts_in(study.results)


def rebuilt(out, *bundles, tables=None):
    if tables is not None:
        (file := out.with_suffix(".yaml")).write_text(yaml.safe_dump(tables, sort_keys=False))
    rebuilding.rebuild(bundles, out, None if tables is None else file)
    return texts_in(out)


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    study = run_study(tmp_path_factory.mktemp("both"), seeds=[0, 1])
    return export(study), own_texts(study), study


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    """Seed 0, from a folder that is gone."""
    study = run_study(tmp_path_factory.mktemp("first"), seeds=[0])
    bundle = export(study)
    shutil.rmtree(study.results)
    return bundle


def test_a_whole_rebuild_gives_the_studys_own_files_and_a_report(both, tmp_path):
    bundle, own, _ = both
    assert rebuilt(tmp_path / "out", bundle) == own
    assert {"tables/claims.md", "tables/cells.csv", "tables/table_rates.tex"} <= own.keys()
    assert "Fine-tuning helps" in (tmp_path / "out/report.html").read_text()
    assert (tmp_path / "out/tables/tables.pdf").exists() == bool(shutil.which("pdflatex"))


def test_seeds_from_two_folders_merge_into_the_tables_of_one_run(both, first, tmp_path):
    study = run_study(tmp_path / "elsewhere", seeds=[1])
    second = export(study)
    shutil.rmtree(study.results)
    assert rebuilt(tmp_path / "out", second, first) == both[1]


def test_a_seed_that_is_there_twice_counts_once(both, first, tmp_path, caplog):
    bundle, own, study = both
    assert rebuilt(tmp_path / "out", first, export(study, [1]), bundle, first) == own
    assert not caplog.text
    rerun = export(run_study(tmp_path / "rerun", seeds=[1], luck=1, precision="bf16"))
    assert rebuilt(tmp_path / "out", rerun, bundle) == own
    assert f"Seed 1 has other scores in {rerun}" in caplog.text


def test_an_unfinished_study_exports_what_it_has_and_another_bundle_completes_it(both, tmp_path):
    study = run_study(tmp_path / "study", seeds=[0, 1], pending=[("stm-ft", 1), ("msk-m", 0), ("msk-m", 1)])
    partial = rebuilt(tmp_path / "out", export(study))
    assert partial == own_texts(study)
    assert "PARTIAL" in partial["tables/table_others.md"]
    assert rebuilt(tmp_path / "out", export(study), both[0]) == both[1]


def test_precision_and_hardware_may_differ_and_the_notes_say_so(first, tmp_path):
    study = run_study(tmp_path / "gpu", seeds=[1], precision="bf16")
    study.record(study.plan.runs["stm-ref"][0].infer, device="NVIDIA H100")
    texts = rebuilt(tmp_path / "out", first, export(study))
    assert "precision is bf16 and fp32" in texts["tables/table_others.md"]
    assert "NVIDIA H100" in texts["tables/table_others.md"]
    seeds = {line["cell"]: line["seeds"] for line in lines_of(texts["tables/table_others.csv"])}
    assert seeds == {"stm-ref": "2", "stm-ft": "2", "untrained": "1", "msk-m": "2"}
    runs = vos_core.load_results([first, export(study)]).set_index(["cell", "seed"])
    assert runs.loc["stm-ref", "precision"].to_dict() == {0: "fp32", 1: "bf16"}


def edited(bundle, path, change):
    content = json.loads(lzma.decompress(bundle.read_bytes()))
    change(content)
    path.write_bytes(lzma.compress(json.dumps(content).encode(), preset=0))
    return path


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"train": {"steps": 7}}, r"train.steps is \d+ in the first and 7 in the second \(cells .*stm-ref"),
        ({"generated": GENERATED | {"seed": 5}}, "in generate, seed is 0 in the first and 5"),
        ({"tuned": False}, "tuned is True in the first and False"),
    ],
)
def test_other_settings_or_data_are_refused_by_name(first, tmp_path, settings, named):
    with pytest.raises(InputError, match=named):
        open_merged([first, export(run_study(tmp_path, seeds=[1], **settings))])


def test_other_code_is_refused_even_between_cells_that_are_in_one_bundle_each(first, tmp_path):
    def other_scoring(content):
        for entry in content["jobs"].values():
            if entry["job"]["stage"] == "score":
                entry["job"]["code"] = "edited"

    def other_cells(content):
        other_scoring(content)
        content["study"]["cells"] = {f"new-{name}": cell for name, cell in content["study"]["cells"].items()}

    for change in (other_scoring, other_cells):
        with pytest.raises(InputError, match="the code of score"):
            open_merged([first, edited(first, tmp_path / "other.xz", change)])


def test_other_pretrained_weights_are_refused(tmp_path):
    bundles = []
    for seed in (0, 1):
        study = run_study(tmp_path / str(seed), seeds=[seed])
        read = Read("download", f"/cache{seed}/hub/model.safetensors", f"checksum{seed}")
        add_read(study.results / study.plan.runs["stm-ref"][0].start["weights"], read)
        bundles.append(export(study))
    with pytest.raises(InputError, match=r"model\.safetensors"):
        open_merged(bundles)


def test_two_trainings_of_a_seed_never_pass_for_one(tmp_path):
    bundles = []
    for cell in ("stm-ref", "stm-ft"):
        study = run_study(tmp_path / cell, pending=[(cell, 0)], train={"rate": 3e-3})  # not a rate of the grid
        study.record(study.plan.runs["stm-ref"][0].start["weights"], outputs={"weights.safetensors": cell})
        bundles.append(export(study))
    with pytest.raises(InputError, match="each trained seed 0"):
        open_merged(bundles)


def test_a_bundle_has_the_same_bytes_from_any_folder_and_names_no_path_or_host(first, tmp_path):
    assert export(run_study(tmp_path / "again", seeds=[0])).read_bytes() == first.read_bytes()
    study = run_study(tmp_path / "private", seeds=[0])
    run = study.plan.runs["stm-ref"][0]
    study.record(run.infer, host="node7.lab.example", cause="see https://me:token@files.lab.example/a.zip?key=secret")
    add_read(study.results / run.infer, Read("file", "/home/ada lovelace/tables/colours.npy", "c0"))
    write_json(study.results / run.score / "imported.json", {"G": 1, "source": "from=/home/ada/scores.txt, w/o J/F"})
    text = lzma.decompress(export(study).read_bytes()).decode()
    assert not [word for word in (str(tmp_path), "lab.example", "token", "secret", "/home", "lovelace") if word in text]
    assert all(kept in text for kept in ("colours.npy", "from=scores.txt", "w/o J/F"))


def test_export_names_its_file_by_study_and_seed_and_overwrites_only_bundles(both, first, tmp_path, monkeypatch):
    monkeypatch.setattr(commands, "plan_to_show", lambda *_: both[2].plan)
    commands.export(tmp_path / "new", seed=[0])
    assert (tmp_path / "new/demo-seed0.bundle.xz").read_bytes() == first.read_bytes()
    with pytest.raises(InputError, match="no seed 5"):
        commands.export(tmp_path, seed=[5])
    (tmp_path / "paper.tex").write_text("mine")
    with pytest.raises(InputError, match="in the way"):
        commands.export(tmp_path / "paper.tex")


def test_costs_travel_and_come_from_a_bundle_that_has_measured_them(first, tmp_path):
    def with_cost(name, record):
        def change(content):
            content["study"]["cells"]["msk-m"]["cost"] = name
            content["jobs"][name] = job_entry(Job("cost", "m", {}, {}, {}, ""), record)

        return edited(first, tmp_path / Path(name).name, change)

    bundles = [with_cost("cost/pending", {}), with_cost("cost/done", {"frames_per_second": 12.5})]
    assert vos_core.load_results(bundles).set_index("cell").frames_per_second.dropna().to_dict() == {"msk-m": 12.5}


def test_nothing_is_exported_from_data_that_has_not_passed_its_check(tmp_path):
    study = run_study(tmp_path)
    next(study.results.glob("check/*/record.json")).unlink()
    with pytest.raises(InputError, match="has not passed"):
        export(study)


def test_damaged_foreign_future_and_oversized_files_are_refused(first, tmp_path, monkeypatch):
    whole = first.read_bytes()
    contents = {
        "damaged or cut short": [whole[:-9], whole[:200] + bytes([whole[200] ^ 1]) + whole[201:]],
        "is not a bundle": [b"", b"version https://git-lfs", lzma.compress(b"[1]"), lzma.compress(b"\xff")],
    }
    changes = {
        "format version 2.*Upgrade": lambda content: content.update(format=2),
        "is missing": lambda content: content["jobs"].popitem(),
        r"damaged \(study.tables.0.stem": lambda content: content["study"]["tables"][0].update(stem="a/b"),
    }
    for message, change in changes.items():
        contents[message] = [edited(first, tmp_path / "file", change).read_bytes()]
    for message, content in ((message, each) for message, some in contents.items() for each in some):
        (tmp_path / "file").write_bytes(content)
        with pytest.raises(InputError, match=message):
            open_merged(tmp_path / "file")
    monkeypatch.setattr(storage, "MAX_BYTES", 1000)
    with pytest.raises(InputError, match="passes the limit"):
        open_merged(first)


def test_restyled_and_new_tables_are_those_that_the_study_would_write(both, tmp_path):
    rows = [{"labels": ["MaskTrack"], "cell": "msk-m"}, {"labels": ["STM"], "cell": "stm-ref"}]
    changes = {
        "style": {"digits": 2, "headings": {"G": "J&F"}},
        "tables": {
            "others": {"caption": "Ours", "measures": ["J"]},
            "new": {"title": "New", "columns": {"Method": ["method"]}, "groups": [rows]},
            "grid": RATES | {"title": "Again"},
        },
        "claims": {"ft": {"margin": 5}},
    }
    texts = rebuilt(tmp_path / "out", both[0], tables=changes)
    tables = MATRIX["tables"] | changes["tables"] | {"others": OTHERS | changes["tables"]["others"]}
    matrix = MATRIX | changes | {"tables": tables, "claims": {"ft": CLAIM | {"margin": 5}}}
    assert texts == own_texts(run_study(tmp_path / "study", seeds=[0, 1], tables=list(tables), matrix=matrix))
    assert r"J\&F" in texts["tables/table_new.tex"]
    assert rebuilt(tmp_path / "out", both[0], tables={}) == both[1]


def table_of(setting, label, cell):
    return {
        "tables": {"t": {"title": "T", "columns": {"X": [setting]}, "groups": [[{"labels": [label], "cell": cell}]]}}
    }


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (table_of("train.rate", "0.01", "rates-0.001"), "whose train.rate is 0.001"),
        (table_of("method", "STM", "msk-m"), "whose method is masktrack"),
        (table_of("train.rat", "0.01", "stm-ref"), "Did you mean 'train.rate'"),
        (table_of("bptt.share", "0.25", "stm-ref"), "bptt.share"),
        (table_of("method", "STM", "stm-rfe"), "no cell 'stm-rfe'"),
        ({"tables": {"others": {"datasets": ["mose"]}}}, "no scores of the cell stm-ref on mose"),
        ({"claims": {"c": CLAIM | {"contrasts": [{"cell": "a", "versus": "stm-ref"}]}}}, "no cell 'a'"),
        ({"cells": {"stm-ref": {"train": {"rate": 1}}}}, "cells cannot be set"),
    ],
)
def test_a_table_that_would_be_wrong_is_refused(both, tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        rebuilt(tmp_path / "out", both[0], tables=changes)


def test_pandas_gets_runs_objects_and_frames_with_their_settings(both):
    bundle, own, study = both
    runs, objects, frames = (vos_core.load_results(bundle, per) for per in ("run", "object", "frame"))
    by_rate = runs[runs.cell.str.startswith("rates")].groupby("train.rate").G.mean()
    assert list(by_rate) == pytest.approx([float(line["G"]) for line in lines_of(own["tables/table_rates.csv"])])
    assert (len(runs), len(objects), len(frames)) == (11, 11 * 12, 11 * 12 * 4)
    expected = runs.groupby(["cell", "seed"]).J.mean().to_dict()
    assert objects.groupby(["cell", "seed"]).J.mean().to_dict() == pytest.approx(expected)
    assert frames.groupby(["cell", "seed"]).J.mean().to_dict() == pytest.approx(expected, abs=1e-4)
    assert set(frames[frames.cell == "stm-ft"].stages) == {("train", "finetune")}
    remember_study(study.plan)
    assert vos_core.load_results(study.results).equals(runs)
