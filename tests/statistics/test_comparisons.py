from dataclasses import replace
from itertools import product
from statistics import fmean
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from vos_core.reporting.comparisons import compare, pair_intervals
from vos_core.reporting.runs import CellResult, RunResult

VIDEOS = [f"v{video}" for video, objects in enumerate([1, 2, 3, 1, 2, 1, 1, 2]) for _ in range(objects)]


class Results:
    """A reader of made-up jobs. Every third object is unseen, and every second has the measure `back`."""

    def __init__(self):
        self.rng, self.stored, self.records = np.random.default_rng(0), {}, {}

    def scores(self, name):
        return self.stored.get(name, {})

    def record(self, name):
        return self.records.get(name, {})

    def job(self, name):
        return SimpleNamespace(data={"masks": "mose" if "mose" in name else "davis"})

    def cell(self, name, *trainings, seeds=(0, 1, 2), gain=0, infer="infer", finished=True):
        runs = []
        for seed in seeds:
            score, shift = f"score/{name}-{seed}", gain + self.rng.normal(0, 0.5)
            inference = infer and f"{infer}/{name}-{seed}"
            jobs = [*(f"{job}-{seed}" for job in trainings), *filter(None, [inference]), score]
            runs.append(RunResult(self, seed, inference, score, jobs, []))
            objects = {
                f"o{index}": {"video": video, "group": "seen" if index % 3 else "unseen", "G": 50 + shift + noise}
                | ({} if index % 2 else {"back": 40 + shift - noise})
                for index, (video, noise) in enumerate(zip(VIDEOS, self.rng.normal(0, 2, len(VIDEOS)), strict=True))
            }
            if finished:
                self.stored[score] = {"scored": True, "protocol": "p", "measures": ["G", "back"], "objects": objects}
        return CellResult(name, {}, {}, [], {}, [], runs)


@pytest.fixture
def cell():
    return Results().cell


def versus(baseline, *cells, measure=None):
    return compare([[(1, cell), (-1, baseline)] for cell in cells], measure)


def overall(cell, measure, without=None):
    """The mean over runs and groups of the mean over the objects that have the measure."""
    runs = [
        [each for each in run.objects.values() if measure in each and each["video"] != without] for run in cell.runs
    ]
    groups = product(runs, ("seen", "unseen"))
    return fmean(fmean(each[measure] for each in objects if each["group"] == group) for objects, group in groups)


@pytest.mark.parametrize("measure", ["G", "back"])
def test_groups_that_share_videos_and_measures_of_some_objects_match_a_plain_jackknife(cell, measure):
    first, second = cell("a", "train/a", seeds=range(5)), cell("b", "train/a", "finetune/b", seeds=[1, 2])
    (effect,) = versus(second, first, measure=measure)
    videos = {each["video"] for each in first.runs[0].objects.values() if measure in each}
    left_out = [overall(first, measure, video) - overall(second, measure, video) for video in videos]
    assert effect.value == pytest.approx(overall(first, measure) - overall(second, measure))
    assert effect.estimate.video_variance == pytest.approx((len(videos) - 1) * np.var(left_out))


def test_a_function_picks_the_objects_to_compare(cell):
    def only(*names):
        return lambda run: {name: run.by_object("G")[name]._replace(group="") for name in names}

    first, second, names = cell("a", seeds=[0]), cell("b", seeds=[0]), ["o0", "o1", "o3", "o6"]
    test = stats.ttest_rel(*([each.runs[0].objects[name]["G"] for name in names] for each in (first, second)))
    assert versus(second, first, measure=only(*names))[0].interval == pytest.approx(tuple(test.confidence_interval()))
    assert versus(second, first, measure=only("o1", "o2")) == ["one video"]
    assert versus(second, first, measure=only()) == ["no objects"]


@pytest.mark.parametrize("infer", [None, "command_infer"])
def test_each_outside_run_is_a_training_that_we_did_not_see(cell, infer):
    base, mine = (cell(name, seeds=[None], infer=infer, gain=gain) for name, gain in (("base", 0), ("mine", 30)))
    (alone,) = versus(base, mine)
    assert (alone.basis, alone.is_significant, alone.p_value) == ("unmeasured", False, None)
    seeded = cell("seeded", infer=infer)
    (borrowing,) = versus(seeded, mine)
    assert (borrowing.basis, borrowing.is_significant) == ("borrowed", True)

    other = cell("other", infer=infer)
    renumbered = replace(other, runs=[replace(run, seed=2 - run.seed) for run in other.runs])
    assert versus(seeded, other)[0].interval == pytest.approx(versus(seeded, renumbered)[0].interval)


def test_a_training_that_ignores_its_seed_is_one_run():
    results = Results()
    deaf = results.cell("deaf", "command_train/deaf", infer="command_infer")
    results.records = {run.infer: {"masks_digest": "same"} for run in deaf.runs}
    assert versus(results.cell("published", seeds=[0]), deaf)[0].basis == "unmeasured"


def test_noise_pools_only_on_the_same_data_but_the_correction_counts_all(cell):
    single = [cell(name, f"train/{name}", seeds=[0]) for name in "ab"]
    elsewhere = [cell(f"mose-{name}", f"train/{name}") for name in "cd"]
    unfinished = cell("e", "train/e", finished=False)
    pairs = [single, elsewhere, (unfinished, single[0])]
    first, second, third = compare([[(1, a), (-1, b)] for a, b in pairs])
    assert (first.basis, second.basis, third, second.comparisons) == ("unmeasured", "seeds", "pending", 3)


def test_the_order_of_rows_changes_no_interval(cell):
    baseline = cell("base", "train/a")
    rows = [cell("same", "train/a"), cell("more", "train/a", seeds=range(4)), cell("one", "train/b", seeds=[0])]
    rows += [cell("tuned", "train/a", "finetune/a"), cell("apart", "train/c", seeds=[4, 5], gain=9)]
    forwards, backwards = versus(baseline, *rows), versus(baseline, *rows[::-1])[::-1]
    for one, other in zip(forwards, backwards, strict=True):
        assert one.interval_at(one.level) == pytest.approx(other.interval_at(other.level))


def test_all_pairs_at_once_equal_each_pair_alone(cell):
    cells = [cell(name, "train/a") for name in "abc"] + [cell(name, f"train/{name}") for name in "de"]
    cells += [cell(name, "train/a", seeds=[0]) for name in "fg"] + [cell(name, seeds=[0]) for name in "hi"]
    cells += [cell("j", "train/a", "finetune/j", seeds=[2, 1]), cell("k", infer=None, seeds=[None]), cells[0]]
    cells += [cell("mose", "train/a"), cell("late", "train/late", finished=False)]
    half_widths, bases = pair_intervals(cells, "back")
    for i, j in product(range(len(cells)), repeat=2):
        (outcome,) = versus(cells[j], cells[i], measure="back")
        if isinstance(outcome, str):
            assert bases[i, j] == outcome and np.isnan(half_widths[i, j])
        else:
            assert (bases[i, j], half_widths[i, j]) == (outcome.basis, pytest.approx(np.ptp(outcome.interval) / 2))
    assert len(set(bases.flat)) == 8
