"""Where a difference comes from: scores within bins of frames, which are sorted by what the truth alone shows."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from vos_core.errors import InputError
from vos_core.reporting.comparisons import compare
from vos_core.reporting.frame_scores import FrameScores, ScoredObject
from vos_core.reporting.runs import CellResult, RunResult
from vos_core.scoring.stored import ObjectValue

if TYPE_CHECKING:
    import pandas as pd

    from vos_core.reporting.bundles.merging import Paths

FEWEST_VIDEOS = 5  # a bin with fewer is thin: it describes those videos, and gets no interval
ABSENT = "out of view"
COLUMNS = (
    *("cell", "versus", "measure", "by", "bin", "videos", "objects", "frames"),
    *("score", "versus_score", "difference", "low", "high", "basis", "contribution"),
)


@dataclass(frozen=True)
class Factor:
    name: str
    explanation: str
    bins: tuple[str, ...]
    bin_of_frames: Callable[[ScoredObject], np.ndarray]


def _size(found: ScoredObject) -> np.ndarray:
    assert found.areas is not None
    return np.where(found.areas > 0, np.digitize(found.areas, [0.005, 0.02, 0.1]), 4)


def _speed(found: ScoredObject) -> np.ndarray:
    assert found.motions is not None
    return np.where(np.isnan(found.motions), 3, np.digitize(found.motions, [0.005, 0.015]))


def _reappearance(found: ScoredObject) -> np.ndarray:
    """Motion is unknown on and just after an absence, so it also tells of one in frames that are not scored."""
    assert found.areas is not None and found.motions is not None and found.first_frame is not None
    was_absent = np.isnan(found.motions) & (found.frames > found.first_frame)
    return np.where(found.areas == 0, 1, 2 * np.logical_or.accumulate(was_absent))


def _time(found: ScoredObject) -> np.ndarray:
    assert found.first_frame is not None
    return np.digitize(found.frames - found.first_frame, [10, 30, 100], right=True)


def _factors(objects: list[ScoredObject]) -> list[Factor]:
    in_video = Counter(each.video for each in objects)
    number = Factor(
        "Number of objects",
        "The scored objects in the video.",
        ("1", "2", "3 or more"),
        lambda found: np.full(len(found.frames), min(in_video[found.video], 3) - 1),
    )
    if objects[0].areas is None:
        return [number]
    return [
        Factor(
            "Object size",
            "The true mask's share of the frame.",
            ("under 0.5 %", "0.5 to 2 %", "2 to 10 %", "10 % or more", ABSENT),
            _size,
        ),
        Factor(
            "Speed",
            "How far the true mask's centroid moves in one frame, as a share of the diagonal.",
            ("under 0.5 %", "0.5 to 1.5 %", "1.5 % or more", f"{ABSENT}, or just back"),
            _speed,
        ),
        number,
        Factor(
            "Reappearance",
            "Whether the object has been hidden or outside the frame since its first mask.",
            ("in view so far", ABSENT, "back in view"),
            _reappearance,
        ),
        Factor(
            "Time since the first mask",
            "In frames of the video.",
            ("up to 10", "11 to 30", "31 to 100", "over 100"),
            _time,
        ),
    ]


class Bin:
    """Some frames of some objects. Its score is the mean over those objects of each one's mean over those frames."""

    def __init__(self, scores: FrameScores, factor: Factor, name: str, inside: np.ndarray) -> None:
        self.scores, self.factor, self.name, self.inside = scores, factor, name, inside
        frames = np.bincount(scores.object_of[inside], minlength=len(scores.objects))
        self._has = frames > 0
        self._frames = frames[self._has]
        self.objects = [each for each, has in zip(scores.objects, self._has, strict=True) if has]
        videos = len({each.video for each in self.objects})
        self.counts = {"videos": videos, "objects": len(self.objects), "frames": int(frames.sum())}
        self.is_thin = videos < FEWEST_VIDEOS
        in_group = Counter(each.group for each in scores.objects)
        self._weights = np.array([1 / (len(each.frames) * in_group[each.group]) for each in self.objects])
        self._weights /= len(in_group)
        self._totals = cache(self._sum_by_object)

    def score(self, cell: CellResult, measure: str) -> float:
        return float((self._mean_totals(cell, measure) / self._frames).mean())

    def contribution(self, cell: CellResult, measure: str) -> float:
        """Its part of the cell's overall score: a factor's bins add up to that."""
        return float(self._mean_totals(cell, measure) @ self._weights)

    def as_measure(self, measure: str) -> Callable[[RunResult], dict[str, ObjectValue]]:
        """As `compare` takes it."""

        def by_object(run: RunResult) -> dict[str, ObjectValue]:
            means = (self._totals(run, measure) / self._frames).tolist()
            return {
                each.name: ObjectValue(mean, each.video, "") for each, mean in zip(self.objects, means, strict=True)
            }

        return cache(by_object)

    def _mean_totals(self, cell: CellResult, measure: str) -> np.ndarray:
        return np.mean([self._totals(run, measure) for run in cell.runs_with("scored")], axis=0)

    def _sum_by_object(self, run: RunResult, measure: str) -> np.ndarray:
        values = self.scores.values(run, measure)[self.inside]
        return np.bincount(self.scores.object_of[self.inside], values, len(self._has))[self._has]


def make_bins(scores: FrameScores) -> list[Bin]:
    """Those that hold any frame."""
    bins = []
    for factor in _factors(scores.objects):
        found = np.concatenate([factor.bin_of_frames(each) for each in scores.objects])
        bins += [Bin(scores, factor, factor.bins[index], found == index) for index in np.unique(found)]
    return bins


def load_breakdown(paths: Paths, cell: str, baseline: str) -> pd.DataFrame:
    """Break `cell` minus `baseline` down. `paths` is a study's results folder, or bundles, which are merged."""
    import pandas as pd

    from vos_core.reporting.bundles.merging import open_merged
    from vos_core.study.loading import suggest

    cells = open_merged(paths).cells
    if unknown := [name for name in (cell, baseline) if name not in cells]:
        raise InputError(*(f"These results have no cell '{name}'.{suggest(name, cells)}" for name in unknown))
    return pd.DataFrame(breakdown(cells[cell], cells[baseline]), columns=COLUMNS).astype({"low": float, "high": float})


def breakdown(cell: CellResult, baseline: CellResult) -> list[dict[str, Any]]:
    """The cell minus the baseline: a row of `COLUMNS` for each per-frame measure and each bin."""
    runs = [run for each in (cell, baseline) for run in each.runs_with("scored")]
    if {cell.status, baseline.status} != {"scored"} or len({(r.ground_truth, r.scores["protocol"]) for r in runs}) > 1:
        raise InputError(f"{cell.name} and {baseline.name} cannot be compared: both must be scored on the same data.")
    return list(breakdown_rows(make_bins(FrameScores(runs)), cell, baseline))


def breakdown_rows(bins: list[Bin], cell: CellResult, baseline: CellResult) -> Iterator[dict[str, Any]]:
    for measure in bins[0].scores.measures:
        for each in bins:
            score, versus = each.score(cell, measure), each.score(baseline, measure)
            outcome = (
                "too few videos"
                if each.is_thin
                else compare([[(1, cell), (-1, baseline)]], each.as_measure(measure))[0]
            )
            interval = (None, None, outcome) if isinstance(outcome, str) else (*outcome.interval, outcome.basis)
            contribution = each.contribution(cell, measure) - each.contribution(baseline, measure)
            names = (cell.name, baseline.name, measure, each.factor.name, each.name)
            values = (*names, *each.counts.values(), score, versus, score - versus, *interval, contribution)
            yield dict(zip(COLUMNS, values, strict=True))
