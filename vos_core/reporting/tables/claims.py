"""The claims: each one's contrasts in this study, and the verdict that follows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from vos_core.reporting.comparisons import Comparison, Outcome, compare, effects_among
from vos_core.reporting.runs import CellResult
from vos_core.reporting.tables import notes
from vos_core.reporting.tables.captions import caption
from vos_core.reporting.tables.departures import claim_departures
from vos_core.reporting.tables.differences import unlabelled_differences
from vos_core.reporting.tables.formatted import FormattedTable, Heading, TableEntry
from vos_core.reporting.tables.formatting import PARTIAL
from vos_core.reporting.tables.phrases import bracketed, listed, signed, with_interval
from vos_core.reporting.tables.rows import QuotedRow, ResultRow, ResultTable
from vos_core.reporting.tables.statistics_notes import CAVEAT, SETTLING, describe_needs, on_outcomes
from vos_core.statistics.verdicts import Claim

MINUS = " \N{MINUS SIGN} "
RULES = [
    "Each claim is tested by contrasts: differences between two cells (configurations) of the study, in the leading "
    "measure, such as G, the mean of J and F. It says that all of them are above zero, unless it gives a threshold, "
    "or a margin within which they lie.",
    "A contrast is for the claim, and holds, if all of its 95 % interval agrees with the claim, or its 90 % interval "
    "lies within the margin (two one-sided tests). A claim is supported only if every contrast holds, so this needs no "
    "correction.",
    "A contrast is against the claim if none of its corrected interval agrees with the claim. One is enough to "
    "contradict a claim, so that interval is corrected for the number of contrasts in the claim.",
    "Any other claim is unresolved. That means that this study cannot tell, not that there is no difference.",
    f'"To settle" gives {SETTLING}. For a whole claim, it is enough to settle one contrast that now leans against it, '
    "or, if none does, to give each of its contrasts that chance.",
]
OF_THE_PAPER = (
    "The paper's differences are those of Guo et al. 2019 on DAVIS 2017, not results of this study. Brackets say "
    "whether each lies inside, above or below our 95 % interval."
)

Cells = dict[str, CellResult]


@dataclass(frozen=True)
class FormattedClaim:
    name: str
    text: str
    verdict: str  # or why there is none
    tally: str  # how many of its contrasts hold; empty if none was tested
    to_settle: str  # empty unless seeds or videos are all that it lacks
    contrasts: FormattedTable


@dataclass(frozen=True)
class FormattedClaims:
    summary: FormattedTable
    each: list[FormattedClaim]


def format_claims(publication: dict[str, Any], cells: Cells) -> FormattedClaims:
    claims = publication["claims"]
    outcomes = {claim["name"]: _outcomes(claim, cells) for claim in claims}
    each = [_format_claim(claim, outcomes[claim["name"]], cells) for claim in claims]

    cells_by_claim = [[cells[name] for name in claim["cells"]] for claim in claims if not claim["left_out"]]
    table = _as_table(dict.fromkeys(cell for some in cells_by_claim for cell in some))
    of_the_paper = [OF_THE_PAPER, *notes.on_the_paper(table, claim_departures(cells_by_claim))]
    lines = [(claim.name, claim.text, claim.verdict, claim.tally, claim.to_settle) for claim in each]
    summary = FormattedTable(
        name="",
        stem="claims",
        title=f"{PARTIAL}: Claims" if table.is_partial else "Claims",
        caption=caption(table, publication["study"]),
        headings=[Heading(text, numeric=False) for text in ("", "Claim", "Verdict", "Contrasts", "To settle")],
        groups=[[[TableEntry(text) for text in line] for line in lines]],
        notes=[
            *RULES,
            *on_outcomes([outcome for some in outcomes.values() for outcome in some]),
            *notes.on_sources(table),
            *notes.on_environments(table),
            *(of_the_paper if any(map(_mirrors_the_paper, claims)) else []),
        ],
    )
    return FormattedClaims(summary, each)


def _as_table(cells: Iterable[CellResult]) -> ResultTable:
    """A row for each cell, so that captions and notes describe them as they would a table's."""
    rows: list[ResultRow | QuotedRow] = [ResultRow([cell.name], cell, paper=None, baseline=cell) for cell in cells]
    return ResultTable(name="", stem="claims", title="", columns={}, groups=[rows], notes=[], row_noun="cell")


def _mirrors_the_paper(claim: dict[str, Any]) -> bool:
    return any(contrast["paper"] is not None for contrast in claim["contrasts"])


def _outcomes(claim: dict[str, Any], cells: Cells) -> list[Outcome]:
    if claim["left_out"]:
        return ["not run" for _ in claim["contrasts"]]
    return compare([_comparison(contrast, cells) for contrast in claim["contrasts"]])


def _comparison(contrast: dict[str, Any], cells: Cells) -> Comparison:
    signed_cells = [(1, cells[contrast["cell"]]), (-1, cells[contrast["versus"]])]
    if subtracted := contrast["exceeds"]:
        signed_cells += [(-1, cells[subtracted["cell"]]), (1, cells[subtracted["versus"]])]
    return signed_cells


def _format_claim(claim: dict[str, Any], outcomes: list[Outcome], cells: Cells) -> FormattedClaim:
    test = Claim(len(outcomes), claim["margin"], claim.get("at_least"), claim.get("at_most"))
    measures = ["G" if claim["left_out"] else cells[each["cell"]].measure_names[0] for each in claim["contrasts"]]
    has_paper = _mirrors_the_paper(claim)
    headings = [
        Heading("Contrast", numeric=False),
        Heading(f"Δ{' or Δ'.join(dict.fromkeys(measures))} [95 % interval]"),
        *([] if test.margin is None else [Heading("90 % interval")]),
        Heading("Corrected interval"),
        Heading("Evidence", numeric=False),
        Heading("To settle", numeric=False),
        *([Heading("Paper's ΔG")] if has_paper else []),
    ]
    rows = [
        _entries(contrast, outcome, test) + ([_papers(contrast["paper"], outcome, measure)] if has_paper else [])
        for contrast, outcome, measure in zip(claim["contrasts"], outcomes, measures, strict=True)
    ]
    contrasts = FormattedTable(
        name="",
        stem="",
        title="",
        caption="",
        headings=headings,
        groups=[rows],
        notes=[*_on_bounds(test), *_notes(claim, cells)],
    )
    verdict, tally = _verdict(claim, outcomes, test, cells), _tally(outcomes, test)
    return FormattedClaim(claim["name"], claim["text"], verdict, tally, _to_settle(outcomes, test), contrasts)


def _verdict(claim: dict[str, Any], outcomes: list[Outcome], test: Claim, cells: Cells) -> str:
    if claim["left_out"]:
        return "not run"
    if any(cells[name].runs_with("pending") for name in claim["cells"]):
        return "pending"
    if obstacles := [outcome for outcome in outcomes if isinstance(outcome, str)]:
        return f"not checked ({obstacles[0]})"
    effects = effects_among(outcomes)
    verdict = str(test.verdict([effect.estimate for effect in effects]))
    if verdict == "needs seeds":
        return "no verdict (needs seeds)"
    if verdict == "contradicted":  # one contrast that holds for any training is enough
        is_for_one_training = all(each.is_videos_only for each in effects if test.finding(each.estimate) == "against")
    else:
        is_for_one_training = any(effect.is_videos_only for effect in effects)
    return f"{verdict} (for one trained network)" if is_for_one_training else verdict


def _tally(outcomes: list[Outcome], test: Claim) -> str:
    findings = [str(test.finding(effect.estimate)) for effect in effects_among(outcomes)]
    if set(findings) <= {"needs seeds"}:
        return ""
    counts = {
        "against": findings.count("against"),
        "untested": len(outcomes) - len(findings) + findings.count("needs seeds"),
    }
    others = [f"{count} {word}" for word, count in counts.items() if count]
    return ", ".join([f"{findings.count('for')} of {len(outcomes)} hold", *others])


def _to_settle(outcomes: list[Outcome], test: Claim) -> str:
    effects = effects_among(outcomes)
    if len(effects) < len(outcomes):
        return ""
    verdict = test.verdict([effect.estimate for effect in effects])
    if verdict in ("supported", "contradicted"):
        return ""
    needs = describe_needs(effects, test.needs_for_verdict(effects))
    if verdict == "needs seeds":
        return needs
    return f"{needs} (it leans {'for' if all(map(test.leans_for, effects)) else 'against'})"


def _on_bounds(test: Claim) -> Iterator[str]:
    if test.margin is not None:
        yield f"This claim has a margin: it says that every contrast lies within ±{test.margin:g} of zero."
    for side, threshold in (("above", test.at_least), ("below", test.at_most)):
        if threshold is not None:
            yield f"This claim has a threshold: it says that every contrast lies {side} {threshold:g}."


def _notes(claim: dict[str, Any], cells: Cells) -> Iterator[str]:
    if claim["left_out"]:
        yield f"This study does not run {listed(claim['left_out'])}."
        return
    claimed = [cells[name] for name in claim["cells"]]
    if differences := _training_differences(claim, cells):
        yield f"The compared cells are not trained alike: {notes.sentences(differences)}"
    # The summary lists all claims' departures together. These are the kinds that change from claim to claim.
    if _mirrors_the_paper(claim) and (departures := claim_departures([claimed], only=("infer.", "stages"))):
        yield f"In inference and stages, these cells differ from the paper (its values in brackets): {departures}."


def _training_differences(claim: dict[str, Any], cells: Cells) -> list[str]:
    """A study may give each method its own rates, and a verdict across methods then rests on those too."""
    within_contrasts = {
        setting
        for contrast in claim["contrasts"]
        for setting in unlabelled_differences(_as_table([cells[contrast["cell"]], cells[contrast["versus"]]]))
        if setting.startswith(("train.", "pretrain.", "bptt.", "finetune.")) and setting != "finetune.per"
    }
    differences = unlabelled_differences(_as_table(cells[name] for name in claim["cells"]))
    return [text for setting, text in differences.items() if setting in within_contrasts]


def _entries(contrast: dict[str, Any], outcome: Outcome, test: Claim) -> list[TableEntry]:
    name = contrast["cell"] + MINUS + contrast["versus"]
    if subtracted := contrast["exceeds"]:
        name = f"({name}){MINUS}({subtracted['cell']}{MINUS}{subtracted['versus']})"
    levels = [test.level_against] if test.margin is None else [test.level_for, test.level_against]
    if isinstance(outcome, str):
        return [TableEntry(name), TableEntry(outcome, span=1 + len(levels)), TableEntry(span=2)]
    finding, link = str(test.finding(outcome.estimate)), contrast["cell"]
    is_settled = finding in ("for", "against")
    difference = with_interval(outcome.value, outcome.interval) + (CAVEAT if outcome.is_videos_only else "")
    return [
        TableEntry(name),
        TableEntry(difference, link=link),
        *(TableEntry(bracketed(outcome.interval_at(level)), link=link) for level in levels),
        TableEntry(finding, bold=is_settled),
        TableEntry("" if is_settled else describe_needs([outcome], test.needs(outcome))),
    ]


def _papers(value: float | None, outcome: Outcome, measure: str) -> TableEntry:
    if value is None:
        return TableEntry("-")
    if isinstance(outcome, str) or measure != "G":
        return TableEntry(signed(value))
    low, high = outcome.interval
    place = "above" if value > high else "below" if value < low else "inside"
    return TableEntry(f"{signed(value)} ({place})")
