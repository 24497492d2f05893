"""The interval of a difference, allowing for videos and seeds, and Holm's correction. docs/statistics.md explains."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.special import stdtrit

from vos_core.statistics.noise import Noise

ALPHA = 0.05

# What is known of retraining, from the least to the most. A contrast has the least of its terms'.
Basis = Literal["unmeasured", "one training", "borrowed", "seeds", "fixed"]
VIDEOS_ONLY = ("unmeasured", "one training")  # these leave out a training's luck; published weights have none


@dataclass(frozen=True)
class NoiseSource:
    """One independent source of the seeds' noise in a contrast."""

    noise: Noise
    weight: float  # on a single run's variance
    balanced_weight: float  # the same if every cell had the same seeds, times their number


@dataclass(frozen=True)
class Estimate:
    value: np.ndarray
    video_variance: np.ndarray
    video_df: np.ndarray
    sources: list[NoiseSource]
    basis: Basis

    @cached_property
    def interaction(self) -> np.ndarray:
        return np.sum([source.weight * source.noise.interaction for source in self.sources], axis=0)

    @cached_property
    def seed_variance(self) -> np.ndarray:
        """What retraining adds to the variance over videos."""
        return np.maximum(self._variances.sum(0) - self.interaction, 0)

    @cached_property
    def seed_df(self) -> np.ndarray:
        """Welch's."""
        spread = np.sum(self._variances**2 / [source.noise.df for source in self.sources], axis=0)
        return np.maximum(self._variances.sum(0) ** 2 / np.where(spread > 0, spread, 1), 1)

    @cached_property
    def _variances(self) -> np.ndarray:
        return np.array([source.weight * source.noise.variance for source in self.sources])

    def half_width(self, alpha: float | np.ndarray = ALPHA) -> np.ndarray:
        """Each variance gets its own t (Banerjee): one t for both is too narrow whenever seeds agree by chance."""
        t_videos, t_seeds = stdtrit(self.video_df, alpha / 2), stdtrit(self.seed_df, alpha / 2)
        return np.sqrt(self.video_variance * t_videos**2 + self.seed_variance * t_seeds**2)

    def excludes_zero(self, alpha: float | np.ndarray) -> np.ndarray:
        """Never while the noise that could explain it is unmeasured."""
        return (abs(self.value) > self.half_width(alpha)) & (self.basis != "unmeasured")


def holm_levels(estimates: Sequence[Estimate], comparisons: int) -> np.ndarray:
    """The level at which Holm's procedure decides each: it is significant if it excludes zero there.

    `comparisons` may count more than are given, such as those that have not finished.
    """
    levels = np.zeros((len(estimates), *estimates[0].value.shape))
    significant = np.zeros(levels.shape, bool)
    while True:
        level = ALPHA / np.maximum(comparisons - significant.sum(0), 1)
        levels = np.where(significant, levels, level)
        found = np.array([estimate.excludes_zero(level) for estimate in estimates])
        if not (found & ~significant).any():
            return levels
        significant |= found
