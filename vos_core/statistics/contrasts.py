"""Estimating a family of contrasts: which runs pair up, and which noise pools with which."""

from collections.abc import Callable, Iterator, Sequence
from typing import get_args

import numpy as np

from vos_core.statistics.intervals import Basis, Estimate, NoiseSource
from vos_core.statistics.noise import CELLS_DF, DIFFERENCES_DF, Noise, Pool, measure_noise, noise_within
from vos_core.statistics.samples import Contrast, Sample, paired_sum, shared_seeds

BORROWED = 4**2  # on a borrowed variance, since the cell that has one run may be the noisy one


def estimate(contrasts: Sequence[Contrast]) -> list[Estimate]:
    """All on the same videos. They pool their seeds' noise with one another, and depend on nothing else."""
    contrasts = [_collect(contrast) for contrast in contrasts]
    groups = [_paired_groups(contrast) for contrast in contrasts]
    samples = list(dict.fromkeys(sample for contrast in contrasts for _, sample in contrast))
    noises = FamilyNoise(samples, [group for some in groups for group in some])
    return [_estimate(contrast, some, noises) for contrast, some in zip(contrasts, groups, strict=True)]


class FamilyNoise:
    """Three kinds pool apart: that of a whole training, and of differences that share part or all of one."""

    def __init__(self, samples: list[Sample], groups: list[Contrast]) -> None:
        self.of_cell: dict[Sample, Noise] = {}
        self.borrowed: Noise | None = None
        # A lineage is the cells that share trainings.
        repeated = [sample for sample in samples if sample.runs > 1]
        if lineages := _linked(repeated, lambda a, b: bool(shared_seeds(a.trainings, b.trainings))):
            measured = [measure_noise(lineage) for lineage in lineages]
            pool = Pool(measured, CELLS_DF)
            self.borrowed = pool.lend()
            for index, lineage in enumerate(lineages):
                self.of_cell |= {cell: pool.moderate(noise_within(cell, measured[index]), index) for cell in lineage}

        self.of_group: dict[frozenset[tuple[int, Sample]], Noise] = {}
        paired = [group for group in groups if len(group) > 1 and group[0][1].runs > 1]
        for shares_all in (True, False):
            # A difference that appears twice, or reversed, is one measurement.
            kind = {_key(group): group for group in paired if _shares_all(group) == shares_all}
            if own := [measure_noise([paired_sum(group)]) for group in kind.values()]:
                pool = Pool(own, DIFFERENCES_DF)
                self.of_group |= {key: pool.moderate(own[index], index) for index, key in enumerate(kind)}

    def sources(self, group: Contrast) -> tuple[list[NoiseSource], Basis]:
        sign, first = group[0]
        if first.runs == 1:
            net_sign = sum(sign for sign, _ in group)
            if net_sign == 0:
                return [], "one training"
            if self.borrowed is None:
                return [], "unmeasured"
            return [NoiseSource(self.borrowed, BORROWED * net_sign**2, net_sign**2)], "borrowed"
        if len(group) == 1:
            return [NoiseSource(self.of_cell[first], sign**2 / first.runs, sign**2)], "seeds"
        # Runs without a partner bring their whole training's noise. For two cells these weights are exact.
        counts = [sample.runs for _, sample in group]
        weight = len(_common_seeds(group)) / (min(counts) * max(counts))
        unpaired = [(sign, sample, 1 / sample.runs - weight) for sign, sample in group]
        alone = [NoiseSource(self.of_cell[sample], sign**2 * rest, 0) for sign, sample, rest in unpaired if rest > 1e-9]
        return [NoiseSource(self.of_group[_key(group)], weight, 1), *alone], "seeds"


def _estimate(contrast: Contrast, groups: list[Contrast], noises: FamilyNoise) -> Estimate:
    found = [noises.sources(group) for group in groups]
    bases: list[Basis] = ["fixed", *(basis for _, basis in found)]
    basis = min(bases, key=get_args(Basis).index)
    influences = np.sum([sign * sample.influences.mean(-2) for sign, sample in contrast], axis=0)
    return Estimate(
        value=np.sum([sign * sample.means.mean(-1) for sign, sample in contrast], axis=0),
        video_variance=(influences**2).sum(-1),
        video_df=contrast[0][1].video_df,
        sources=[source for sources, _ in found for source in sources],
        basis=basis,
    )


def _collect(contrast: Contrast) -> Contrast:
    """In (a - b) - (c - b), b cancels."""
    signs = {sample: sum(sign for sign, other in contrast if other is sample) for _, sample in contrast}
    return [(sign, sample) for sample, sign in signs.items() if sign] or [(0, contrast[0][1])]


def _paired_groups(contrast: Contrast) -> list[Contrast]:
    """Its trained terms, in groups that are independent of one another."""

    def are_paired(a: tuple[int, Sample], b: tuple[int, Sample]) -> bool:
        # One shared seed among several shows nothing of the difference's noise, so those count as trained apart.
        return a[1].trainings == b[1].trainings or len(shared_seeds(a[1].trainings, b[1].trainings)) > 1

    def measurable(group: Contrast) -> Iterator[Contrast]:
        if len(_common_seeds(group)) > 1 or group[0][1].runs == 1:
            yield group
        else:
            yield from ([term] for term in group)

    trained = [(sign, sample) for sign, sample in contrast if sample.is_trained]
    return [each for group in _linked(trained, are_paired) for each in measurable(group)]


def _common_seeds(group: Contrast) -> set[int | None]:
    return set.intersection(*(set(sample.trainings) for _, sample in group))


def _shares_all(group: Contrast) -> bool:
    return all(len({sample.trainings[seed] for _, sample in group}) == 1 for seed in _common_seeds(group))


def _key(group: Contrast) -> frozenset[tuple[int, Sample]]:
    """The same for a group and its negative."""
    leading_sign = min(group, key=lambda term: id(term[1]))[0]
    return frozenset((sign if leading_sign > 0 else -sign, sample) for sign, sample in group)


def _linked[Item](items: Sequence[Item], are_linked: Callable[[Item, Item], bool]) -> list[list[Item]]:
    """Items are in one group if they are linked, directly or through others."""
    groups: list[list[Item]] = []
    for item in items:
        linked = [group for group in groups if any(are_linked(item, other) for other in group)]
        groups = [group for group in groups if group not in linked]
        groups.append([*(other for group in linked for other in group), item])
    return groups
