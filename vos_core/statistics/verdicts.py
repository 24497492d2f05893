"""What each contrast says of a claim, and what they say together."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vos_core.statistics.effects import Effect
from vos_core.statistics.intervals import ALPHA, Estimate
from vos_core.statistics.needs import Needs, enough_for_all, enough_for_one


@dataclass(frozen=True)
class Claim:
    """That every contrast is above zero; or else within a margin of zero, or above or below some other value."""

    contrasts: int
    margin: float | None = None
    at_least: float | None = None
    at_most: float | None = None

    @property
    def bounds(self) -> tuple[float, float]:
        if self.margin is not None:
            return -self.margin, self.margin
        return (self.at_least or 0, np.inf) if self.at_most is None else (-np.inf, self.at_most)

    @property
    def level_for(self) -> float:
        """Support needs every contrast, and so no correction. Two one-sided tests (TOST) are a 90 % interval."""
        return ALPHA if self.margin is None else 2 * ALPHA

    @property
    def level_against(self) -> float:
        """Any one contrast can contradict, so this is corrected: the first step of Holm's procedure."""
        return ALPHA / self.contrasts

    def finding(self, found: Estimate) -> np.ndarray:
        """One of for, against, unresolved and needs seeds."""
        if found.basis == "unmeasured":
            return np.full(found.value.shape, "needs seeds")
        low, high = self.bounds
        inside_by = np.minimum(found.value - low, high - found.value)
        is_for, is_against = (
            inside_by > found.half_width(self.level_for),
            -inside_by > found.half_width(self.level_against),
        )
        return np.select([is_for, is_against], ["for", "against"], "unresolved")

    def verdict(self, estimates: Sequence[Estimate]) -> np.ndarray:
        findings = np.array([self.finding(found) for found in estimates])
        cases = [(findings == "against").any(0), (findings == "needs seeds").any(0), (findings == "for").all(0)]
        return np.select(cases, ["contradicted", "needs seeds", "supported"], "unresolved")

    def leans_for(self, effect: Effect) -> bool:
        low, high = self.bounds
        return low < effect.value < high

    def needs(self, effect: Effect) -> Needs:
        """To settle a contrast on the side where it now lies."""
        if self.leans_for(effect):
            return effect.needs_for(self.level_for, self.bounds)
        low, high = self.bounds
        return effect.needs_for(self.level_against, (-np.inf, low) if effect.value <= low else (high, np.inf))

    def needs_for_verdict(self, effects: Sequence[Effect]) -> Needs:
        """Of an unresolved claim. One contrast that leans against it would contradict it; support needs them all."""
        if against := [effect for effect in effects if not self.leans_for(effect)]:
            return enough_for_one([self.needs(effect) for effect in against])
        return enough_for_all([self.needs(effect) for effect in effects if self.finding(effect.estimate) != "for"])
