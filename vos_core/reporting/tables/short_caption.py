"""The caption for a paper: the data, the seeds, and what the marks that appear mean."""

from collections.abc import Iterator, Sequence

from vos_core.reporting.escaping import joined
from vos_core.reporting.runs import CellResult
from vos_core.reporting.tables import tuning
from vos_core.reporting.tables.captions import evaluated_data, protocol, with_scores
from vos_core.reporting.tables.formatted import PAPERS, TableEntry
from vos_core.reporting.tables.phrases import listed
from vos_core.reporting.tables.rows import ResultRow, ResultTable
from vos_core.reporting.tables.settings import is_sam2
from vos_core.reporting.tables.statistics_notes import CAVEAT, on_caveat
from vos_core.study.style import TableStyle

SIGNIFICANT, QUOTED, VERSUS = "*", "‡", "vs."


def short_caption(table: ResultTable, style: TableStyle, entries: Sequence[TableEntry], conditions: str) -> str:
    """A user's own caption replaces what explains the table, but nothing that keeps it from misleading."""
    marks = "".join(entry.text for entry in entries if entry.link)  # of scores, not of labels
    sentences = [_data(table), *_unconfirmed(table), *_published_weights(table), *tuning.in_short(table)]
    if not style.caption:
        sentences += [_seeds(table, "±" in marks), _differences(table, style, marks)]
        if any(entry.bold for entry in entries):
            sentences.append("Bold: best in its group." if style.bold == "group" else "Bold: best.")
    if CAVEAT in marks:
        sentences.append(on_caveat([outcome for part in table.parts for outcome in part.outcomes.values()]))
    if any(entry.text.endswith(QUOTED) for entry in entries):
        sentences.append(f"{QUOTED} Quoted, not run here.")
    if table.shows_paper:
        sentences.append(f"{PAPERS}: their figures, on DAVIS 2017.")
    return joined(*(sentence for sentence in (*sentences, conditions) if sentence), separator=" ")


def _data(table: ResultTable) -> str:
    own_words = " ".join([table.style.caption or table.title, *table.style.headings.values()])

    def name(cell: CellResult) -> str | None:
        data = evaluated_data(cell)
        is_taken_for_davis = "davis" in f"{own_words} {data.full_name}".lower()
        doubt = data.doubt if is_taken_for_davis else ""
        if table.style.caption and not (data.is_stand_in or "not DAVIS" in doubt):
            return None
        remarks = "; ".join(filter(None, [data.videos, doubt]))
        return f"{data.name} ({remarks})" if remarks else data.name

    names = [part.describe_rows(with_scores(part, name)) for part in table.parts]
    names = [name for name in names if name]
    return f"On {'; '.join(names) if ',' in ''.join(names) else listed(names)}." if names else ""


def _unconfirmed(table: ResultTable) -> Iterator[str]:
    protocols = dict.fromkeys(protocol(cell) or "" for part in table.parts for cell in part.cells)
    yield from (f"Scoring: {text}." for text in protocols if "unconfirmed" in text.lower())


def _published_weights(table: ResultTable) -> Iterator[str]:
    """Beside rows that are trained here, or on a hold-out, SAM 2.1 would pass for having had this study's data."""
    if cells := [cell for part in table.parts for cell in part.cells if is_sam2(cell)]:
        is_on_train_videos = any(cell.evaluated_on["holdout"] and not cell.evaluated_on["generated"] for cell in cells)
        doubt = ", which may include these videos" if is_on_train_videos else ""
        yield f"SAM 2.1 was trained on its authors' data{doubt}."


def _seeds(table: ResultTable, has_spread: bool) -> str:
    cells = [row.cell for part in table.parts for row in part.rows]
    counts = [len(cell.distinct_runs) for cell in cells]
    if max(counts) == 1:
        return "One seed." if any(cell.trainings for cell in cells) else ""
    seeds = str(max(counts)) if min(counts) == max(counts) else f"{min(counts)} to {max(counts)}"
    return f"Mean{' ± SD' if has_spread else ''} over {seeds} seeds."


def baselines_in_words(table: ResultTable, style: TableStyle) -> str | None:
    """None where no few words say what each row is compared with: the table must then show it."""
    phrases = {_baselines(part, style) for part in table.parts if part.compared_rows}
    return phrases.pop() if len(phrases) == 1 else None


def _baselines(part: ResultTable, style: TableStyle) -> str | None:
    baselines = {row.baseline for row in part.compared_rows}
    if len(baselines) == 1:
        (baseline,) = baselines
        is_marked = style.difference != "none" and any(row.cell is row.baseline is baseline for row in part.rows)
        return "the baseline" if is_marked else f'"{part.name_of(baseline)}"'
    if part.is_a_ladder:
        return "the row above"
    is_by_group = all(
        isinstance(group[0], ResultRow) and row.baseline is group[0].cell
        for group in part.groups
        for row in group
        if isinstance(row, ResultRow)
    )
    return "the first row of its group" if is_by_group else None


def _differences(table: ResultTable, style: TableStyle, marks: str) -> str:
    baseline = baselines_in_words(table, style) or f'the row under "{VERSUS}"'
    is_corrected = any(effect.comparisons > 1 for part in table.parts for effect in part.effects.values())
    level = f"at 5 %{' (Holm)' if is_corrected else ''}"
    if style.difference == "none":
        return f"{SIGNIFICANT} Differs from {baseline}, significant {level}." if SIGNIFICANT in marks else ""
    if not any(part.effects for part in table.parts):
        return ""
    if SIGNIFICANT in marks:
        return f"Δ: against {baseline}; {SIGNIFICANT} significant {level}."
    is_tested = any(effect.basis != "unmeasured" for part in table.parts for effect in part.effects.values())
    return f"Δ: against {baseline}" + (f"; none is significant {level}." if is_tested else ".")
