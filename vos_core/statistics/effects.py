"""An effect: a difference between cells' scores, or between two such differences, as tables and claims show it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vos_core.statistics.intervals import ALPHA, VIDEOS_ONLY, Basis, Estimate
from vos_core.statistics.needs import Needs, find_needs


@dataclass(frozen=True, eq=False)
class Effect:
    estimate: Estimate
    level: float  # at which Holm's procedure decides it
    comparisons: int  # in its family
    runs: int  # the fewest that one of its trained cells has
    videos: int
    by_object: dict[str, float]

    @property
    def value(self) -> float:
        return float(self.estimate.value)

    @property
    def basis(self) -> Basis:
        return self.estimate.basis

    @property
    def covers_retraining(self) -> bool:
        return self.basis in ("seeds", "borrowed")

    @property
    def is_videos_only(self) -> bool:
        return self.basis in VIDEOS_ONLY

    def interval_at(self, alpha: float) -> tuple[float, float]:
        half_width = float(self.estimate.half_width(alpha))
        return self.value - half_width, self.value + half_width

    @property
    def interval(self) -> tuple[float, float]:
        return self.interval_at(ALPHA)

    @property
    def is_significant(self) -> bool:
        return bool(self.estimate.excludes_zero(self.level))

    @cached_property
    def p_value(self) -> float | None:
        """Two-sided and uncorrected: the level at which its interval reaches zero."""
        if self.basis == "unmeasured":
            return None
        low, high = -40.0, 0.0  # its logarithm
        for _ in range(40):
            middle = (low + high) / 2
            low, high = (low, middle) if self.estimate.excludes_zero(np.exp(middle)) else (middle, high)
        return float(np.exp(high))

    @property
    def needs(self) -> Needs:
        """To be significant in its family."""
        return self.needs_for(self.level, (0, np.inf) if self.value > 0 else (-np.inf, 0))

    def needs_for(self, alpha: float, bounds: tuple[float, float]) -> Needs:
        return find_needs(self.estimate, self.runs, self.videos, alpha, bounds)
