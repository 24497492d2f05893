"""The notes on how to read a table's differences, intervals and marks."""

from collections.abc import Iterator, Sequence

from vos_core.plurals import counted
from vos_core.reporting.comparisons import Outcome, effects_among
from vos_core.reporting.tables.rows import ResultRow, ResultTable
from vos_core.statistics.effects import Effect
from vos_core.statistics.intervals import VIDEOS_ONLY
from vos_core.statistics.needs import POWER, SEEDS, VIDEOS, Needs

CAVEAT = "\N{DAGGER}"  # after an interval that is over videos only
BASES = {
    "seeds": "The interval allows for the choice of videos and for the luck of training, as the seeds measure it.",
    "borrowed": (
        "A cell with a single run takes the seeds' noise from the cells that have several, and is assumed to be four "
        "times as noisy. So its interval errs on the wide side, until it has seeds of its own."
    ),
    "fixed": "Nothing in these cells is trained here, so the interval allows for the choice of videos alone.",
    "one training": (
        "Cells that share all their training, on one seed, are compared over videos only. The result is about this "
        "trained network: another training of it could give another."
    ),
    "unmeasured": (
        "Where a training is not shared and has one run (one seed, or one folder of masks), the interval is over "
        "videos only. The difference could be luck in training, so it gets no mark and no verdict, however large it is."
    ),
}
NOT_COMPARED = {
    "other data": '"Other data": the two were scored on different objects or by different protocols.',
    "same run": '"Same run": in this study the two have the same settings, so there is nothing to compare.',
    "one video": '"One video": an interval needs at least two videos with the compared measure.',
    "no objects": '"No objects": no object has the compared measure.',
}
SETTLING = f"the rough totals for an {100 * POWER:.0f} % chance, if the difference and its noise are as they now look"


def on_statistics(table: ResultTable) -> Iterator[str]:
    if not table.cells:
        return
    measure = table.measures[0]
    if any(cell.standard_deviation(measure) is not None for cell in table.cells):
        yield "Scores are the mean ± the standard deviation over seeds."
    if effects := list(table.effects.values()):
        sampled = "videos and seeds" if any(effect.covers_retraining for effect in effects) else "videos"
        yield (
            f"Δ{measure} is a row's {measure} minus that of {_baselines(table)}, with a paired 95 % interval over "
            f"{sampled}.{_on_marks(effects)}"
        )
    yield from on_outcomes(list(table.outcomes.values()))
    unsettled = [(row, effect) for row, effect in table.effects.items() if effect.basis != "unmeasured"]
    if needs := [f'"{row.name}": {text}' for row, effect in unsettled if (text := what_would_settle(effect))]:
        yield f"What would settle the unmarked differences ({SETTLING}). {'; '.join(needs)}."


def on_outcomes(outcomes: Sequence[Outcome]) -> Iterator[str]:
    bases = {effect.basis for effect in effects_among(outcomes)}
    yield from (f"{CAVEAT} {BASES[basis]}" for basis in VIDEOS_ONLY if basis in bases)
    if "unmeasured" in bases:
        yield "To measure the luck of training, give the cells a second seed, or give one of them three or more."
    if "borrowed" in bases:
        yield BASES["borrowed"]
    yield from (note for obstacle, note in NOT_COMPARED.items() if obstacle in outcomes)


def on_caveat(outcomes: Sequence[Outcome]) -> str:
    """Short enough for a caption."""
    bases = {effect.basis for effect in effects_among(outcomes)}
    if "unmeasured" in bases:
        untested = "rows trained apart are not tested" if "one training" in bases else "not tested"
        return f"{CAVEAT} One run: over videos only, and {untested}."
    return f"{CAVEAT} Over videos only, for one trained network." if "one training" in bases else ""


def what_would_settle(effect: Effect) -> str:
    """Empty if it is significant already."""
    return "" if effect.is_significant else describe_needs([effect], effect.needs)


def describe_needs(effects: Sequence[Effect], needs: Needs) -> str:
    if any(effect.basis == "unmeasured" for effect in effects):
        return "a second seed first"
    if needs.both:
        return f"{counted(needs.both[0], 'seed')} and {counted(needs.both[1], 'video')}"
    alone = [counted(count, noun) for count, noun in ((needs.seeds, "seed"), (needs.videos, "video")) if count]
    limits = [counted(SEEDS[-1], "seed")] if any(effect.covers_retraining for effect in effects) else []
    return ", or ".join(alone) or f"not even {' and '.join([*limits, counted(VIDEOS[-1], 'video')])}"


def _on_marks(effects: Sequence[Effect]) -> str:
    if all(effect.basis == "unmeasured" for effect in effects):
        return ""
    level = "at 5 %"
    if (comparisons := effects[0].comparisons) > 1:
        level += f" after Holm's correction for {comparisons} comparisons (the intervals shown are uncorrected)"
    return f" * marks a difference that is significant {level}. The others may still be real."


def _baselines(table: ResultTable) -> str:
    groups = [[row for row in group if isinstance(row, ResultRow)] for group in table.groups]
    groups = [group for group in groups if group]
    if all(row.baseline is group[0].cell for group in groups for row in group):
        return "the baseline" if len(groups) == 1 else "the nearest baseline above it"
    if table.is_a_ladder:
        return "the row above"
    texts = []
    for baseline in dict.fromkeys(row.baseline for row in table.compared_rows):
        rows = table.name_rows([row.cell for row in table.rows if row.baseline is baseline])
        texts.append(f'"{table.name_of(baseline)}" [{rows}]')
    return " or ".join(texts)
