"""How many seeds or videos would settle a difference, if it is as large as it now looks."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri, ndtr

from vos_core.statistics.intervals import Estimate, NoiseSource
from vos_core.statistics.noise import CELLS_DF

POWER = 0.8
SEEDS = (2, 3, 4, 5, 6, 8, 10, 12, 15, 20)
# Round numbers, since the variances behind them are rough.
VIDEOS = (5, 8, *(step * scale for scale in (1, 10, 100) for step in (10, 12, 15, 20, 25, 30, 40, 50, 60, 80)), 10_000)


class Needs(NamedTuple):
    """Totals, not additions. Each is None if it would not be enough."""

    seeds: int | None = None  # for every cell, on these videos
    videos: int | None = None  # with these runs
    both: tuple[int, int] | None = None  # seeds and videos, where neither is enough alone

    def videos_with(self, seeds: int) -> float:
        """The fewest that are known to be enough with so many seeds: 0 for those there are, and infinite for none."""
        if self.seeds and self.seeds <= seeds:
            return 0
        if self.both and self.both[0] <= seeds:
            return self.both[1]
        return self.videos or math.inf


def find_needs(found: Estimate, runs: int, videos: int, alpha: float, bounds: tuple[float, float]) -> Needs:
    """For the interval at `alpha` to fall within `bounds`. `runs` is the fewest that one of its trained cells has."""
    more_videos = np.array([count for count in VIDEOS if count > videos], int)

    def is_enough(seeds: int | None, counts: np.ndarray) -> np.ndarray:
        future = _scaled(found, seeds, counts / videos)
        error = np.sqrt(future.video_variance + future.seed_variance) + 1e-12
        low, high = bounds[0] + future.half_width(alpha), bounds[1] - future.half_width(alpha)
        return ndtr((high - found.value) / error) - ndtr((low - found.value) / error) >= POWER

    def fewest_videos(seeds: int | None) -> int | None:
        return next(map(int, more_videos[is_enough(seeds, more_videos)]), None)

    if found.basis == "unmeasured":
        return Needs()
    more_seeds = [count for count in SEEDS if count > runs] if found.sources else []
    needs = Needs(
        next((count for count in more_seeds if is_enough(count, np.array(videos))), None), fewest_videos(None)
    )
    if needs.seeds or needs.videos:
        return needs
    return _cheapest((seeds, count) for seeds in more_seeds if (count := fewest_videos(seeds)))


def enough_for_all(needs: Sequence[Needs]) -> Needs:
    seeds, videos = [each.seeds or 0 for each in needs], [each.videos or 0 for each in needs]
    if all(seeds) or all(videos):
        return Needs(max(seeds) if all(seeds) else None, max(videos) if all(videos) else None)
    pairs = ((count, max(each.videos_with(count) for each in needs)) for count in SEEDS)
    return _cheapest((count, int(most)) for count, most in pairs if most < math.inf)


def enough_for_one(needs: Sequence[Needs]) -> Needs:
    seeds = min((each.seeds for each in needs if each.seeds), default=None)
    videos = min((each.videos for each in needs if each.videos), default=None)
    return Needs(seeds, videos) if seeds or videos else _cheapest(each.both for each in needs if each.both)


def _cheapest(pairs: Iterable[tuple[int, int]]) -> Needs:
    """Of seeds and videos. A seed costs a training, so it weighs more than videos do."""
    return Needs(both=min(pairs, key=lambda pair: pair[0] ** 2 * pair[1], default=None))


def _scaled(found: Estimate, seeds: int | None, factor: np.ndarray) -> Estimate:
    """With so many seeds for every cell (None keeps the runs), and `factor` times the videos."""

    def scaled(source: NoiseSource) -> NoiseSource:
        noise = source.noise
        # No number of videos makes up for seeds that agreed by chance, so that advice allows for more noise.
        variance = noise.variance * noise.df / chdtri(noise.df, POWER) if seeds is None else noise.variance
        shift, interaction = np.maximum(variance - noise.interaction, 0), noise.interaction / factor
        noise = replace(noise, variance=shift + interaction, interaction=interaction)
        if seeds is None:
            return replace(source, noise=replace(noise, own_df=np.broadcast_to(noise.own_df, factor.shape)))
        # Once a cell has seeds of its own, those that it borrowed from count for less.
        pooled_df = noise.pooled_df if noise.own_df else np.minimum(noise.pooled_df, CELLS_DF)
        noise = replace(noise, own_df=np.full(factor.shape, seeds - 1), pooled_df=pooled_df)
        return replace(source, noise=noise, weight=source.balanced_weight / seeds)

    future = replace(found, sources=[scaled(source) for source in found.sources])
    from_videos_alone = np.maximum(found.video_variance - found.interaction, 0) / factor
    video_df = (found.video_df + 1) * factor - 1
    return replace(future, video_variance=from_videos_alone + future.interaction, video_df=video_df)
