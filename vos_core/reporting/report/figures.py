"""A table's figures for a paper: each a PDF of column width, with its caption apart. None mixes data sets."""

import io
import warnings
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from matplotlib import style
from matplotlib.figure import Figure

from vos_core.reporting.report.losses import Training, mean_by_step, trainings_of
from vos_core.reporting.report.style import (
    BETTER,
    COLOURS,
    GREY,
    INK,
    MARKS,
    STYLE,
    WORSE,
    add_legend,
    axes_above_legend,
    axes_with_rows,
    line_style,
)
from vos_core.reporting.tables.captions import evaluated_on, protocol
from vos_core.reporting.tables.costs import measured
from vos_core.reporting.tables.rows import ResultRow, ResultTable
from vos_core.reporting.tables.statistics_notes import CAVEAT, on_caveat

TIE = 1.0  # an object whose score moves less is neither won nor lost
MAX_ROWS = 16  # of a table in one figure, which then still fits on a page
FILE_NAME = r"(effects|objects|speed|time|losses)\w*-table.*\.pdf"

Drawn = Iterator[tuple[str, Figure, str]]  # each with its kind and its caption


@dataclass(frozen=True)
class PaperFigure:
    file: str
    caption: str
    pdf: bytes


def draw_figures(table: ResultTable) -> list[PaperFigure]:
    """A kind's second figure, and each after it, has a number in its name."""
    figures, counts = [], Counter[str]()
    with style.context(["default", STYLE]), warnings.catch_warnings():  # whatever the user's matplotlibrc says
        warnings.filterwarnings("ignore", "Glyph .* missing")
        for draw in (forest_plot, wins_and_losses, accuracy_against_speed, j_over_time, training_losses):
            for kind, figure, caption in (drawn for part in table.parts for drawn in draw(part)):
                figure.savefig(pdf := io.BytesIO(), format="pdf", metadata={"CreationDate": None})
                counts[kind] += 1
                number = counts[kind] if counts[kind] > 1 else ""
                figures.append(PaperFigure(f"{kind}{number}-{table.stem}.pdf", caption, pdf.getvalue()))
    return figures


def forest_plot(table: ResultTable) -> Drawn:
    has_paper = table.shows_paper and table.measures[0] == "G"
    paper = {row.cell: row.paper[0] for row in table.rows if row.paper and has_paper}
    for rows in _batches(table.effects, _scored_on, MAX_ROWS):
        effects = [table.effects[row] for row in rows]
        labels = [_comparison_name(table, row) + (CAVEAT if table.effects[row].is_videos_only else "") for row in rows]
        figure, axes, ys = axes_with_rows(labels, f"Difference in {_compared(table)}", table.style.column_width)
        triangles = ""
        for y, row, effect in zip(ys, rows, effects, strict=True):
            colour, fill = GREY, "white"
            if effect.is_significant:
                colour = fill = BETTER if effect.value > 0 else WORSE
            axes.plot(effect.interval, [y, y], color=colour, linewidth=1.5, solid_capstyle="butt")
            axes.plot(effect.value, y, "o", color=colour, markerfacecolor=fill, markersize=4.5)
            if (theirs := paper.get(row.cell)) is not None and (baseline := paper.get(row.baseline)) is not None:
                axes.plot(theirs - baseline, y + 0.25 * MARKS, "^", color=INK, markersize=3)
                triangles = "A triangle is the difference that Guo et al. report on DAVIS 2017."
        caption = (
            f"Differences in {_compared(table)}, with 95 % intervals, on {_scored_on(rows[0])}. A filled dot is "
            "significant after correction for the table's comparisons."
        )
        yield "effects", figure, " ".join(filter(None, [caption, triangles, on_caveat(effects)]))


def wins_and_losses(table: ResultTable) -> Drawn:
    for rows in _batches(table.effects, _scored_on, MAX_ROWS):
        differences = [np.array(list(table.effects[row].by_object.values())) for row in rows]
        labels = [
            f"{_comparison_name(table, row)}: {_tally(each)}" for row, each in zip(rows, differences, strict=True)
        ]
        figure, axes, ys = axes_with_rows(
            labels, f"Difference in {_compared(table)}, per object", table.style.column_width
        )
        for y, by_object in zip(ys, differences, strict=True):
            colours = np.select([by_object > TIE, by_object < -TIE], [BETTER, WORSE], GREY)
            offsets = np.linspace(-0.25, 0.25, len(by_object)) * MARKS  # an object has the same one in every row
            axes.scatter(by_object, y + offsets, s=7, c=colours.tolist(), alpha=0.8, linewidths=0)
        yield (
            "objects",
            figure,
            f"Each object's difference in {_compared(table)} on {_scored_on(rows[0])}. Within ±{TIE:g} is a tie.",
        )


def accuracy_against_speed(table: ResultTable) -> Drawn:
    """Of the rows with a cost job. Speeds that were measured under different conditions never share a figure either."""
    measure, speeds = table.measures[0], {row: measured(row, "fps") for row in table.rows}
    timed = [row for row, (speed, _) in speeds.items() if speed and row.cell.status == "scored"]
    timed = [row for row in timed if row.cell.values(measure)]
    for rows in _batches(timed, lambda row: (_scored_on(row), speeds[row][1]), MAX_ROWS):
        labels, dots = [row.name for row in rows], []
        figure, axes = axes_above_legend(labels, "Frames per second", _compared(table), table.style.column_width)
        for index, row in enumerate(rows):
            scores = row.cell.values(measure)
            xs = np.full(len(scores), speeds[row][0])
            axes.plot(xs, scores, **line_style(index, linestyle="none", markersize=2.5, alpha=0.4))
            dots += axes.plot(xs[0], fmean(scores), **line_style(index, linestyle="none", markersize=5))
        axes.set_xlim(0, 1.1 * axes.get_xlim()[1])
        add_legend(figure, dots, labels)
        caption = (
            f"{_compared(table)} against speed, on {_scored_on(rows[0])}. Small marks are seeds. Speed was measured "
            f"{speeds[rows[0]][1]}, and leaves out reading frames, writing masks and fine-tuning."
        )
        yield "speed", figure, caption


def j_over_time(table: ResultTable) -> Drawn:
    percents = np.linspace(0, 100, 41)

    def curve(row: ResultRow) -> np.ndarray:
        tracks = [found["J_frames"] for run in row.cell.runs_with("scored") for found in run.objects.values()]
        mean = np.mean([np.interp(percents, np.linspace(0, 100, len(j)), j) for j in tracks], axis=0)
        return np.column_stack([percents, mean])

    for rows in _batches((row for row in table.rows if row.cell.status == "scored"), _scored_on, len(COLOURS)):
        figure = _lines(
            [(row.name, curve(row)) for row in rows], "% of an object's scored frames", "J", table.style.column_width
        )
        caption = "Each object's frames are stretched to one length, then averaged over objects and seeds."
        yield "time", figure, f"J over time on {_scored_on(rows[0])}. {caption}"


def training_losses(table: ResultTable) -> Drawn:
    names: dict[Training, str] = {}
    for row in table.rows:
        for training in trainings_of(row.cell):
            names.setdefault(training, row.name)
    for trainings in _batches(names, lambda training: training.stage, len(COLOURS)):
        curves = [(names[each], mean_by_step(at for _, points in each.curves for at in points)) for each in trainings]
        figure = _lines([(name, np.array(points)) for name, points in curves], "Step", "Loss", table.style.column_width)
        caption = "A training that rows share is drawn once, under the first row's name."
        stage = trainings[0].stage
        yield f"losses_{stage}", figure, f"The loss in the stage {stage}, averaged over seeds. {caption}"


def _lines(curves: list[tuple[str, np.ndarray]], x_label: str, y_label: str, width: float) -> Figure:
    labels = [label for label, _ in curves]
    figure, axes = axes_above_legend(labels, x_label, y_label, width)
    lines = [axes.plot(*xy.T, **line_style(index, markevery=0.3))[0] for index, (_, xy) in enumerate(curves)]
    add_legend(figure, lines, labels)
    return figure


def _batches[T](items: Iterable[T], kind: Callable[[T], Hashable], most: int) -> Iterator[list[T]]:
    """Each of one kind, and as even as they can be."""
    kinds: dict[Hashable, list[T]] = {}
    for item in items:
        kinds.setdefault(kind(item), []).append(item)
    for some in kinds.values():
        for indices in np.array_split(range(len(some)), -(-len(some) // most)):
            yield [some[index] for index in indices]


def _comparison_name(table: ResultTable, row: ResultRow) -> str:
    return f"{row.name} vs {table.name_of(row.baseline)}"


def _tally(by_object: np.ndarray) -> str:
    won, lost = np.count_nonzero(by_object > TIE), np.count_nonzero(by_object < -TIE)
    return f"{won} won, {len(by_object) - won - lost} tied, {lost} lost"


def _scored_on(row: ResultRow) -> str:
    return f"{evaluated_on(row.cell)}; {protocol(row.cell)}"


def _compared(table: ResultTable) -> str:
    return table.heading(table.measures[0])
