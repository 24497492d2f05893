"""Comparing cells: which can be compared at all, and their scores as the statistics take them."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property
from itertools import combinations

import numpy as np

from vos_core.reporting.runs import CellResult, RunResult
from vos_core.scoring.stored import ObjectValue
from vos_core.statistics.contrasts import estimate
from vos_core.statistics.effects import Effect
from vos_core.statistics.intervals import ALPHA, Estimate, holm_levels
from vos_core.statistics.samples import Sample, jackknife, shared_seeds

Comparison = Sequence[tuple[int, CellResult]]  # each cell with its sign
Outcome = Effect | str  # or in a few words why there is no effect
# A name; or each object's value, for some of the objects or frames; or None for the protocol's leading measure.
Measure = str | Callable[[RunResult], Mapping[str, ObjectValue]] | None

PAIRS_AT_ONCE = 2000  # bounds the memory


class CellScores:
    """One cell's values of one measure."""

    def __init__(self, cell: CellResult, measure: Measure) -> None:
        self.runs = cell.runs_with("scored")
        self.status, self.jobs = cell.status, _jobs(cell)
        self.ground_truths = frozenset(run.ground_truth for run in cell.runs)
        self.by_run = [
            measure(run) if callable(measure) else run.by_object(measure or cell.measure_names[0]) for run in self.runs
        ]
        self.names = sorted(self.by_run[0]) if self.runs else []
        self.data = frozenset(
            (run.scores["protocol"], frozenset(values)) for run, values in zip(self.runs, self.by_run, strict=True)
        )

    @cached_property
    def values(self) -> np.ndarray:
        """(runs, objects)"""
        return np.array([[values[name].value for name in self.names] for values in self.by_run])

    def totals(self, values: np.ndarray | float) -> np.ndarray:
        """(objects) -> (groups, videos)"""
        totals = np.zeros(self._places.max(1) + 1)
        np.add.at(totals, tuple(self._places), values)
        return totals

    @cached_property
    def _places(self) -> np.ndarray:
        """The index of each object's group, and of its video."""
        objects = [self.by_run[0][name] for name in self.names]
        labels = [each.group for each in objects], [each.video for each in objects]
        return np.array([np.unique(some, return_inverse=True)[1] for some in labels])

    @cached_property
    def sample(self) -> Sample:
        totals = np.array([self.totals(values) for values in self.values])
        return jackknife(totals, self.totals(1), {run.seed: run.trainings for run in self.runs})


def compare(comparisons: Sequence[Comparison], measure: Measure = None) -> list[Outcome]:
    """They are one family: they pool their seeds' noise, and Holm's correction runs over them."""
    # Two names for the same runs are one cell.
    cells = {_jobs(cell): cell for comparison in comparisons for _, cell in comparison}
    scores = {jobs: CellScores(cell, measure) for jobs, cell in cells.items()}
    terms = [[(sign, scores[_jobs(cell)]) for sign, cell in comparison] for comparison in comparisons]
    obstacles = [_obstacle([each for _, each in some]) for some in terms]

    by_data: dict[Hashable, list[int]] = defaultdict(list)  # noise pools only on the same videos
    for index, ((_, first), *_) in enumerate(terms):
        if not obstacles[index]:
            by_data[first.ground_truths, first.data].append(index)
    estimates: dict[int, Estimate] = {}
    for indices in by_data.values():
        contrasts = [[(sign, each.sample) for sign, each in terms[index]] for index in indices]
        estimates |= dict(zip(indices, estimate(contrasts), strict=True))

    return corrected_together(
        [obstacle or _effect(terms[index], estimates[index]) for index, obstacle in enumerate(obstacles)]
    )


def corrected_together(outcomes: Sequence[Outcome]) -> list[Outcome]:
    """With Holm's correction over them all, whatever their data and measures, in place of any earlier one."""
    if not (effects := effects_among(outcomes)):
        return list(outcomes)
    # Pending ones count already, or a difference could lose its mark merely because the family grew.
    count = len(effects) + outcomes.count("pending")
    levels = iter(holm_levels([effect.estimate for effect in effects], count))
    return [
        replace(each, level=float(next(levels)), comparisons=count) if isinstance(each, Effect) else each
        for each in outcomes
    ]


def pair_intervals(cells: Sequence[CellResult], measure: Measure = None) -> tuple[np.ndarray, np.ndarray]:
    """For every two cells, what `compare` gives for that pair alone: the half-width, and the basis or obstacle."""
    scores = [CellScores(cell, measure) for cell in cells]
    half_widths = np.full((len(cells), len(cells)), np.nan)
    bases = np.full(half_widths.shape, "same run", dtype=object)
    for pairs in _alike_pairs(scores):
        obstacle = _obstacle([scores[index] for index in pairs[0]])
        for start in range(0, len(pairs), PAIRS_AT_ONCE):
            rows, columns = np.transpose(pairs[start : start + PAIRS_AT_ONCE])
            if not obstacle:
                first, second = (_stacked([scores[index].sample for index in side]) for side in (rows, columns))
                (found,) = estimate([[(1, first), (-1, second)]])
                half_widths[rows, columns] = half_widths[columns, rows] = found.half_width()
            bases[rows, columns] = bases[columns, rows] = obstacle or found.basis
    return half_widths, bases


def effects_among(outcomes: Sequence[Outcome]) -> list[Effect]:
    return [outcome for outcome in outcomes if isinstance(outcome, Effect)]


def _jobs(cell: CellResult) -> tuple[str, ...]:
    return tuple(sorted(run.score for run in cell.distinct_runs))


def _obstacle(scores: Sequence[CellScores]) -> str | None:
    if len({truth for each in scores for truth in each.ground_truths}) > 1:
        return "other data"
    if len({each.jobs for each in scores}) == 1:
        return "same run"
    for status in ("not scored", "imported", "pending"):
        if any(each.status == status for each in scores):
            return status
    if len({data for each in scores for data in each.data}) > 1:
        return "other data"
    if not scores[0].names:
        return "no objects"
    return "one video" if len({each.video for each in scores[0].by_run[0].values()}) < 2 else None


def _effect(terms: Sequence[tuple[int, CellScores]], found: Estimate) -> Effect:
    first = terms[0][1]
    by_object = np.sum([sign * each.values.mean(0) for sign, each in terms], axis=0)
    return Effect(
        estimate=found,
        level=ALPHA,
        comparisons=1,
        runs=min((each.sample.runs for _, each in terms if each.sample.is_trained), default=1),
        videos=first.sample.influences.shape[-1],
        by_object=dict(zip(first.names, by_object.tolist(), strict=True)),
    )


def _alike_pairs(scores: Sequence[CellScores]) -> list[list[tuple[int, int]]]:
    """All pairs, in batches that differ in nothing but their values."""

    def numbered(keys: Sequence[Hashable]) -> list[int]:
        """The index of the first that is equal, which is quick to compare."""
        first: dict[Hashable, int] = {}
        return [first.setdefault(key, index) for index, key in enumerate(keys)]

    trainings = [{run.seed: run.trainings for run in each.runs} for each in scores]
    trained_as = numbered([tuple(some.items()) for some in trainings])
    runs = numbered([each.jobs for each in scores])
    kinds = numbered(
        [
            (each.ground_truths, each.status, each.data, tuple(some), any(some.values()))
            for each, some in zip(scores, trainings, strict=True)
        ]
    )

    @cache
    def relation(i: int, j: int) -> Hashable:
        return trainings[i] == trainings[j], shared_seeds(trainings[i], trainings[j])

    batches = defaultdict(list)
    for i, j in combinations(range(len(scores)), 2):
        batches[kinds[i], kinds[j], runs[i] == runs[j], relation(trained_as[i], trained_as[j])].append((i, j))
    return list(batches.values())


def _stacked(samples: Sequence[Sample]) -> Sample:
    means, influences = np.array([each.means for each in samples]), np.array([each.influences for each in samples])
    return Sample(means, influences, samples[0].video_df, samples[0].trainings)
