"""The page is driven as a reader would, and its numbers are checked against the mask files."""

import json
import re
import shutil
import subprocess
from itertools import product
from statistics import fmean, stdev

import numpy as np
import pytest

import vos_core
from tests.data.benchmarks import sav
from tests.data.builders import boxes, write_objects
from tests.reporting.browser import CHROMIUM, chromium, opened
from tests.reporting.fabricate import GENERATED, Fabricated, lines_of, own_table
from vos_core.data.masks import read_labels, write_mask
from vos_core.files import read_json, write_json
from vos_core.jobs.manifests import sources_of, write_manifest
from vos_core.planning.outdated import is_current, withdraw_outdated
from vos_core.planning.publications import make_publications
from vos_core.reporting.comparisons import compare
from vos_core.reporting.publish import publish
from vos_core.reporting.readers import JobReader
from vos_core.reporting.report import frames
from vos_core.reporting.report.figures import accuracy_against_speed
from vos_core.reporting.runs import load_cells
from vos_core.reporting.tables.rows import load_tables
from vos_core.scoring.evaluate import score_videos

CELLS = ("stm-ref", "stm-mi", "msk-video", "feel-ref")  # the first is the best, and the last is pending
LABELS = ["a_b & <i>50%</i>", "_$x^$ </script><script>alert(1)</script>", "Café 中", "<!-- " + "a long label " * 6]
PIXELS = "canvas => [...canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data]"
LOST = 5  # the frame from which stm-mi has lost everything in the last video


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    claims = {"mine": {"text": LABELS[0], "contrasts": [{"cell": "stm-ref", "versus": "stm-mi"}]}}
    settings = own_table(*CELLS, labels=LABELS, title=LABELS[0], claims=claims)
    generated = GENERATED | {"frames": 16, "val": 5}
    study = Fabricated(tmp_path_factory.mktemp("report"), seeds=[0, 1], generated=generated, **settings)
    study.segment_all()
    study.videos = JobReader(study.results).videos(study.plan.runs["stm-ref"][0].score)
    for cell, shift in zip(CELLS, (1, 1, 2), strict=False):
        for run in study.plan.runs[cell]:
            masks = study.results / run.infer / "masks"
            for video, index in product(study.videos, range(16)):
                labels = np.roll(video.read_mask(index), shift, axis=(run.seed + index * (cell == "stm-mi")) % 2)
                is_lost = cell == "stm-mi" and video is study.videos[-1] and index >= LOST
                write_mask(masks / video.name / f"{index:05d}.png", labels * (not is_lost))
            study.finish(cell, run.seed, {"scored": True, **score_videos(study.videos, masks).as_dict()})
    for run in (*study.plan.runs["feel-ref"], study.plan.runs["msk-video"][1]):
        (study.results / run.score / "record.json").unlink()
    for cell, speed in (("stm-ref", 41.2), ("msk-video", 80)):
        study.publications["report/all"]["cells"][cell]["cost"] = f"cost/{cell}"
        write_json(study.results / f"cost/{cell}/record.json", {"frames_per_second": speed, "device": "H100"})
    study.files = study.publish("report/all")
    return study


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("needs Chromium")
    with chromium() as browser:
        yield browser


@pytest.fixture(params=[1440, 720])
def tab(request, study, browser, tmp_path):
    with opened(browser, study.results / "report.html", tmp_path / "empty", request.param) as tab:
        yield tab


def masks_of(study, cell, seed, video, label, index):
    file = study.results / study.plan.runs[cell][seed].infer / "masks" / video.name / f"{video.frames[index].stem}.png"
    return video.read_mask(index) == label, read_labels(file) == label


def j_of(*frame):
    truth, predicted = masks_of(*frame)
    return 100 * (truth & predicted).sum() / (truth | predicted).sum() if (truth | predicted).any() else 100


def labels_of(video):
    return sorted(set(np.unique(video.read_mask(0)).tolist()) - {0})


def mean_j(study, cell, videos, indices=range(1, 15), seeds=(0, 1)):
    objects = [(video, label) for video in videos for label in labels_of(video)]
    return fmean(j_of(study, cell, seed, *each, index) for seed in seeds for each in objects for index in indices)


def numbers(text):
    return [float(number) for number in re.findall(r"[-+]?\d+\.\d+", text.replace("\N{MINUS SIGN}", "-"))]


def shown(*values):
    return pytest.approx(list(values), abs=0.0501)


def test_the_summary_results_and_table_of_a_study_with_pending_runs(study, tab):
    by_seed = [mean_j(study, "stm-ref", study.videos, seeds=[seed]) for seed in (0, 1)]
    assert tab.text(".partial").startswith("PARTIAL") and tab.text(".best") == "Best so far stm-ref 2 seeds"
    assert numbers(tab.texts(".tile")[1]) == shown(fmean(by_seed), stdev(by_seed))
    assert "intersection over union" in tab.text("#measures") and "not DAVIS" in tab.text("h3")
    assert "75 frames of 5 videos. Its cap is 160 frames" in tab.text("#cap")
    assert "Trained on generated videos" in tab.text(".card")
    tab.click(".claims summary")
    assert LABELS[0] in tab.text(".claims") and "stm-ref \N{MINUS SIGN} stm-mi" in tab.text(".claims table")

    tab.click("nav >> text=Results")
    runs = {row[0].split()[0]: row[-1] for row in tab.rows("#results0")}
    assert runs == dict(zip(CELLS, ["2 seeds", "2 seeds", "1 of 2 seeds", "pending"], strict=True))
    for is_descending in (True, False):
        tab.click("th >> text='J'")
        *scored, pending = (numbers(row[2])[:1] for row in tab.rows("#results0"))
        assert scored == sorted(scored, reverse=is_descending) and not pending
    tab.page.fill("#filter", "café")
    assert numbers(tab.rows("#results0")[0][2]) == shown(mean_j(study, "msk-video", study.videos, seeds=[0]))

    tab.click("nav >> text=Tables")
    tab.page.reload()
    tab.settle()
    assert tab.page.evaluate("scrollY") == 0  # an element named as the page would be scrolled under the menu
    assert [row[0] for row in tab.rows("#rows")] == [label.strip() for label in LABELS]
    assert tab.page.locator("main i, main script").count() == 0
    tab.click("#copy")
    tab.page.evaluate(
        "document.querySelector('main').append(Object.assign(document.createElement('textarea'), {id: 'mine'}))"
    )
    tab.page.press("#mine", "ControlOrMeta+v")
    assert tab.page.input_value("#mine") == study.publish("table/own")["table_own.tex"]
    plots = tab.page.locator("#losses figure").all()
    assert len(plots) == 6 and {plot.locator("polyline").count() for plot in plots} == {2}
    with tab.page.expect_download() as download:
        tab.click("text=effects-table_own.pdf")
    assert download.value.path().read_bytes() == (study.results / "figures/effects-table_own.pdf").read_bytes()


def test_from_any_difference_down_to_the_frames_and_back(study, tab):
    cells, video = load_cells(study.publications["report/all"], JobReader(study.results)), study.videos[-1]
    tab.click("nav >> text=Compare")
    tab.choose("#b", "feel-ref")
    assert "There is no interval (pending)" in tab.text(".card")
    for a, b in [("msk-video", "stm-mi"), ("msk-video", "stm-ref"), ("stm-mi", "stm-ref")]:
        tab.choose("#a", a)
        tab.choose("#b", b)
        (effect,) = compare([[(1, cells[a]), (-1, cells[b])]])
        assert numbers(tab.text("#difference")) == shown(effect.value, *effect.interval)
    tab.choose("#measure", "J")
    mine, theirs = (mean_j(study, cell, study.videos) for cell in (a, b))
    assert numbers(tab.text("#difference"))[:1] == shown(mine - theirs)

    late = tab.rows("[data-factor^=Time]")[1]
    mine, theirs = (mean_j(study, cell, study.videos, range(11, 15)) for cell in (a, b))
    objects = sum(len(labels_of(each)) for each in study.videos)
    (line,) = (line for line in lines_of(study.files["breakdowns.csv"]) if {a, "J", "11 to 30"} <= set(line.values()))
    assert late[:2] == ["11 to 30", f"5 / {objects} / {4 * objects}"]
    assert numbers(" ".join(late[2:5])) == shown(mine, theirs, mine - theirs, float(line["low"]), float(line["high"]))
    assert all("thin" in row[0] and "[" not in row[4] for row in tab.rows("[data-factor^=Number]"))

    comparison, name = tab.page.url, tab.text("#objects tbody a")
    assert name.startswith(video.name)
    tab.click("#objects tbody a")
    label = int(name.rpartition("_")[2])
    assert tab.texts("#key .key") == [f"{video.name}_{each}" for each in labels_of(video)]
    tab.choose("#seed", "1")
    for key in ["Home", *["ArrowRight"] * (LOST - 1), "ArrowLeft", "c"]:
        tab.page.keyboard.press(key)
    tab.settle()
    tab.page.reload()  # as someone who was sent the link
    tab.page.wait_for_selector(f"#panels[data-frame='{LOST - 2}']")
    assert [int(text[2:]) for text in tab.texts("#panels b")[1:]] == pytest.approx(
        [j_of(study, cell, 1, video, label, LOST - 2) for cell in (a, b)], abs=0.5
    )
    painted = np.reshape(tab.page.locator("canvas").nth(1).evaluate(PIXELS), (48, 80, 4))[..., :3]
    truth, predicted = masks_of(study, a, 1, video, label, LOST - 2)
    for channel, region in enumerate([predicted & ~truth, predicted & truth, truth & ~predicted]):  # red, green, blue
        assert region.any() and (((painted.argmax(2) == channel) & (np.ptp(painted, axis=2) > 9)) == region).all()
    tab.back()
    tab.back()
    tab.back()
    assert tab.page.url == comparison and tab.text("h1") == "Compare two cells"

    tab.click(".tile >> text=stm-mi")
    found = {row[0]: float(row[2]) for row in tab.rows("#videos")}
    assert [found[each.name] for each in study.videos] == shown(*(mean_j(study, a, [each]) for each in study.videos))
    assert next(iter(found)) == video.name
    for address in ("#cell?name=feel-ref", "#object?name=x&a=feel-ref", "#compare?a=constructor", "#toString"):
        tab.visit(address)
        assert re.search("is pending|This report has no", tab.text("main"))


def test_other_protocols_imported_scores_and_those_of_0_2_0_each_keep_to_their_data(fabricate, browser, tmp_path):
    study = fabricate(**own_table("stm-ref", "stm-mi", "stm-test", "stm-test-ft") | {"tables": ["own", 5]})
    study.score("stm-ref", 0, [[50], [60, 70]])
    study.score("stm-mi", 0, [[40], [60, 65]])
    for cell in ("stm-test", "stm-test-ft"):
        study.finish(cell, 0, {"scored": False, "counts": {"videos": 2, "frames": 9, "objects": 4}})
    study.publications["report/all"]["cells"]["stm-test"]["runs"][0]["imported"] = {"G": 61.0, "source": "a server"}
    facts = {"label": 1, "first_frame": 0, "frames": [5], "area_frames": [0.1], "motion_frames": [0]}
    objects = {f"v{j}/0": {"video": f"v{j}", "J_late": j, "J_frames": [j], **facts} for j in (10, 30)}
    own = {"measures": ["J_late"], "definitions": {"J_late": "J at the end"}, "protocol": "Mine, unconfirmed"}
    counts = {"videos": 2, "frames": 9, "objects": 2}
    study.finish("msk-m", 0, {"scored": True, "J_late": 20, "objects": objects, "counts": counts, **own})
    study.publications["report/all"]["tables"].pop()
    study.publish("report/all")
    with opened(browser, study.results / "report.html", tmp_path / "empty", 720) as tab:
        assert sorted(tab.texts(".best a")) == ["msk-m", "stm-ref", "stm-test"]
        assert all(text in tab.text("main") for text in ("J at the end", "Mine, unconfirmed", "imported", "no frames"))
        tab.visit("#results")
        tab.visit("#compare?a=stm-ref&b=stm-test")
        assert "cannot be compared" in tab.text("main")
        tab.visit("#compare?a=stm-test&b=stm-test-ft")
        tab.visit("#compare?a=stm-ref&b=stm-mi")
        assert re.fullmatch(r"\+5\.0 \[.*\]†", tab.text("#difference")) and "Version 0.2.0" in tab.text("#breakdown")
        tab.click("#objects tbody a")
        assert tab.text("h1") == "v0_1" and "no frames of this video" in tab.text("main")
        tab.visit("#cell?name=msk-m")
        assert tab.rows("#videos") == [["v10", "10.0", "0"], ["v30", "30.0", "0"]]


def test_a_table_of_several_data_sets_is_split_where_the_window_is_narrow(fabricate, browser, tmp_path):
    settings = own_table("stm-ref", "stm-mi")
    settings["matrix"]["tables"]["own"] |= {"datasets": ["davis", "davis/test-dev"], "costs": ["parameters", "gflop"]}
    settings["matrix"]["tables"]["own"]["measures"] = ["G", "J", "F"]
    study = fabricate(**settings)
    for level, cell in enumerate(study.plan.runs):
        study.score(cell, 0, [[50 + level], [60, 70 - 3 * level]])
    study.publish("report/all")
    with opened(browser, study.results / "report.html", tmp_path / "empty", 1440) as tab:
        assert len(tab.texts(".best")) == 2
        tab.visit("#table")
        _, (label, *whole) = tab.rows("#rows")
        tab.page.set_viewport_size({"width": 720, "height": 900})
        tab.visit("#table?name=own")
        assert tab.rows("#rows")[1::2] == [[label, *part] for part in (whole[:4], whole[4:8], whole[8:])]


def test_where_objects_overlap_each_one_s_errors_are_those_of_its_whole_mask(browser, tmp_path):
    whole = boxes(1)
    part = whole * (np.arange(whole.shape[1]) < 5).astype(np.uint8)
    sav(tmp_path / "gt", {video: {"000": [whole] * 3, "001": [part] * 3} for video in "vw"})
    for name, shift in (("a", 0), ("b", 3)):
        for video in "vw":
            objects = {"000": [whole] * 3, "001": [np.roll(part, shift, 1)] * 3}
            write_objects(tmp_path / name / video, objects, step=4)
    vos_core.compare({name: tmp_path / name for name in "ab"}, tmp_path / "gt", out=tmp_path / "out", workers=1)
    with opened(browser, tmp_path / "out/report.html", tmp_path / "empty", 720) as tab:
        tab.visit("#cell?name=b")
        assert tab.rows("#videos")[0][-1] == "000, 001"
        tab.visit("#object?name=v_000&a=b&show=errors&frame=4")
        tab.page.wait_for_selector("#panels[data-frame='4']")
        painted = np.reshape(tab.page.locator("canvas").nth(1).evaluate(PIXELS), (*whole.shape, 4))[..., :3]
    assert ((np.ptp(painted, axis=2) > 9) == whole).all() and (painted[whole == 1].argmax(1) == 1).all()  # green


def clips_of(study, folder, reader):
    publish(study.publications["report/all"] | {"tables": []}, folder, reader)
    page = (folder / "report.html").read_text()
    return [json.loads(clip) for clip in re.findall(r'id="clip-\d+">(.*)</script>', page)]


@pytest.mark.parametrize(("cap", "value"), [("MAX_FRAMES", 12), ("MAX_MASKS", 60)])
def test_under_a_cap_it_holds_the_given_frame_and_the_fall_in_the_hardest_video(
    study, tmp_path, monkeypatch, cap, value
):
    monkeypatch.setattr(frames, cap, value)
    (clip,) = clips_of(study, tmp_path, JobReader(study.results))
    assert len(clip["frames"]) == 12 and len(clip["masks"]) == 5
    assert {0, LOST - 2, LOST - 1, LOST, LOST + 1} <= set(clip["frames"])
    lost = clip["masks"][study.plan.runs["stm-mi"][0].score]
    assert len({mask for frame, mask in zip(clip["frames"], lost, strict=True) if frame >= LOST}) == 1


def test_scores_of_0_2_0_lead_to_the_same_frames_and_masks_that_are_gone_to_none(study, tmp_path):
    class Old(JobReader):
        def _scores(self, name):
            scores = super()._scores(name)
            for found in scores.get("objects", {}).values():
                for field in ("label", "first_frame", "frames", "F_frames", "area_frames", "motion_frames"):
                    del found[field]
            return scores

    clips = clips_of(study, tmp_path, JobReader(study.results))
    shutil.copytree(study.results, copy := tmp_path / "copy")
    assert clips_of(study, tmp_path, Old(copy)) == clips
    shutil.rmtree(copy / (run := study.plan.runs["stm-ref"][0]).infer / "masks")
    assert [len(clip["masks"]) for clip in clips_of(study, tmp_path, JobReader(copy))] == [4] * 5
    assert run.score in clips[0]["masks"]


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs poppler")
def test_each_figure_is_a_column_wide_with_all_its_text_inside_at_8_pt_and_its_caption_apart(study):
    files = sorted(study.results.glob("figures/*.pdf"))
    kinds = ["effects", "losses_bptt", "losses_finetune_video", "losses_train", "objects", "speed", "time"]
    assert [file.name for file in files] == [f"{kind}-table_own.pdf" for kind in kinds]
    for file in files:
        pdf = file.read_bytes()
        assert b"/FontFile2" in pdf and b"/Type3" not in pdf and b"/Subtype /Image" not in pdf
        boxes = subprocess.run(["pdftotext", "-bbox", file, "-"], capture_output=True, text=True, check=True).stdout
        ((width, height),) = np.array(re.findall(r'<page width="(.*?)" height="(.*?)"', boxes), float)
        words = np.array(re.findall(r'xMin="(.*?)" yMin="(.*?)" xMax="(.*?)" yMax="(.*?)"', boxes), float)
        assert width == 3.25 * 72 and (words >= 0).all() and (words[:, 2:] <= [width, height]).all()
        assert (words[:, 2:] - words[:, :2]).max(1).min() >= 8
        assert "Café" in boxes and "generated" not in boxes
        assert re.search(rf"- {file.name}: .*(not DAVIS|The loss)", study.files["captions.md"])


def test_speed_is_shown_only_as_a_cost_job_measured_it(fabricate):
    study = fabricate(**own_table(*CELLS))
    study.score_all(videos=2)

    def captions():
        (table,) = load_tables(report := study.publications["report/all"], load_cells(report, JobReader(study.results)))
        return [(figure.axes[0].lines[0].get_xdata()[0], text) for _, figure, text in accuracy_against_speed(table)]

    assert captions() == []
    for cell, speed, is_busy in (("stm-ref", 41.2, False), ("stm-mi", 3.1, True)):
        study.publications["report/all"]["cells"][cell]["cost"] = f"cost/{cell}"
        record = {"frames_per_second": speed, "device": "H100", "machine_was_busy": is_busy, "cuda_graphs": is_busy}
        write_json(study.results / f"cost/{cell}/record.json", record)
    (alone, first), (busy, second) = captions()
    assert (alone, busy) == (41.2, 3.1) and "on H100, and" in first
    assert "on H100 with CUDA graphs while other work ran" in second


def test_figures_go_with_an_outdated_report_as_do_those_of_0_2_0(fabricate):
    study = fabricate(**own_table("stm-ref"))
    (report,) = (each for each in make_publications(study.plan) if each.kind == "report")

    def write(outputs):
        study.publish("report/all")
        sources = sources_of(report.file, read_json(study.results / report.file), study.results)
        write_manifest(study.results / report.folder, sources, outputs, study.results)

    write(report.outputs)
    (mine := study.results / "figures/teaser.pdf").write_text("Mine")
    assert is_current(report, study.plan)
    (study.results / "figures/losses_train-table_own.pdf").unlink()
    assert not is_current(report, study.plan)

    (study.results / "figures/overlays.pdf").write_text("As 0.2.0 wrote it")
    write([*report.outputs, "figures/overlays.pdf"])
    study.score("stm-ref", 0, [[50], [60]])
    withdraw_outdated(study.plan, [report])
    assert list(study.results.glob("figures/*")) == [mine]
    assert (study.results / "outdated/figures/losses_train-table_own.pdf").exists()
