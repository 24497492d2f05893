"""A table's shape in a paper: its type size, whether it spans both columns, and where it wraps or breaks."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby

from vos_core.reporting.tables.formatted import FormattedTable, Heading, TableEntry
from vos_core.reporting.tables.widths import BOLD, heading_lines, number_widths, split_number, width

POINTS_PER_INCH = 72.27
GAPS = {9: 6, 8: 4}  # each type size, and its least gap between columns, in points. A table is never scaled.
NARROWEST_LABEL = 7  # ems
PAGE_LINES = 50  # that fit under a caption
RULES = 3  # the lines that a panel's rules and headings take, besides its line of headings

Row = Sequence[TableEntry]


def placed(row: Row) -> Iterator[tuple[int, TableEntry]]:
    """Each entry with its first column."""
    start = 0
    for entry in row:
        yield start, entry
        start += entry.span


@dataclass(frozen=True)
class Panel:
    """The label columns, and as many other columns and rows as fit together."""

    headings: list[Heading]
    groups: list[list[list[TableEntry]]]
    label_limit: float | None = None  # ems: a label column wraps at this width
    stacks: bool = False  # an interval stands under its difference

    @property
    def rows(self) -> list[list[TableEntry]]:
        return [row for group in self.groups for row in group]

    @property
    def group_row(self) -> list[TableEntry]:
        return [TableEntry(text, len(list(some))) for text, some in groupby(h.group for h in self.headings)]

    def column(self, index: int) -> list[TableEntry]:
        """But for the entries that span several."""
        return [entry for row in self.rows for start, entry in placed(row) if start == index and entry.span == 1]

    @cached_property
    def widths(self) -> list[float]:
        """Of each column, unwrapped."""
        widths = [self._width(index) for index in range(len(self.headings))]
        for start, entry in (each for row in (self.group_row, *self.rows) for each in placed(row)):
            if self.headings[start].numeric and not split_number(entry.text)[0]:
                room = sum(widths[start : start + entry.span]) + (entry.span - 1) * 0.25
                widths[start + entry.span - 1] += max(0, width(entry.text) - room)
        return widths

    def _width(self, index: int) -> float:
        heading, entries = self.headings[index], self.column(index)
        if not heading.numeric:
            return max(width(text) for text in (heading.text, *(entry.text for entry in entries)))
        if self.stacks and any(entry.two_lines for entry in entries):
            items: list[Heading | TableEntry] = [heading, *entries]
            return max(width(line) for each in items for line in each.two_lines or [each.text])
        bold = max((width("".join(split_number(entry.text)[:2])) for entry in entries if entry.bold), default=0)
        numbers = sum(number_widths(entry.text for entry in entries)) + (BOLD - 1) * bold
        return max(numbers, *map(width, heading_lines(heading.text)))

    @property
    def label_widths(self) -> list[float]:
        return [own for heading, own in zip(self.headings, self.widths, strict=True) if not heading.numeric]

    @property
    def content_width(self) -> float:
        return sum(self.widths) - sum(max(0, own - (self.label_limit or own)) for own in self.label_widths)

    def wrapped(self, points: float, size: int) -> Panel:
        """With the widest limit on labels at which it fits, which may be absurdly narrow."""
        labels = sorted(self.label_widths)
        room = (points - GAPS[size] * (len(self.widths) - 1)) / size - sum(self.widths) + sum(labels)
        for index, own in enumerate(labels):
            if own > (share := room / (len(labels) - index)):
                return replace(self, label_limit=share)
            room -= own
        return self

    def with_columns(self, kept: Sequence[int]) -> Panel:
        def cut(row: Row) -> list[TableEntry]:
            spans = [(entry, sum(start <= i < start + entry.span for i in kept)) for start, entry in placed(row)]
            return [replace(entry, span=span) for entry, span in spans if span]

        return Panel([self.headings[index] for index in kept], [list(map(cut, rows)) for rows in self.groups])

    def lines(self, texts: Sequence[str]) -> int:
        """That a row takes. Wrapped lines are indented, and ragged."""
        limit = self.label_limit or math.inf
        labels = [width(text) for text in texts[: len(self.label_widths)]]
        return max([1 + self.stacks, *(math.ceil(own / max(1, 0.8 * limit - 1)) for own in labels if own > limit)])


@dataclass(frozen=True)
class Shape:
    spans_page: bool
    size: int
    pages: list[list[Panel]]


def shape_of(table: FormattedTable) -> Shape:
    """One column is worth rows of two lines. Then come both columns, then narrower labels, and last more panels."""
    style, whole = table.style, Panel(table.headings, table.groups)
    for span in ("column", "page") if style.span == "auto" else [style.span]:
        points = POINTS_PER_INCH * (style.page_width if span == "page" else style.column_width)
        for size in GAPS:
            panel = whole.wrapped(points, size)
            if panel.label_limit is None:
                return Shape(span == "page", size, _pages([panel]))
        narrowest = max(NARROWEST_LABEL, 0.55 * max(whole.label_widths))
        for panel in (each.wrapped(points, size) for each in (whole, replace(whole, stacks=True))):
            if panel.label_limit is None or panel.label_limit >= narrowest:
                return Shape(span == "page", size, _pages([panel]))
    return Shape(span == "page", size, _pages(list(_panels(whole, points, size))))


def _panels(whole: Panel, points: float, size: int) -> Iterator[Panel]:
    """Column groups stay whole where they can."""
    labels = range(len(whole.label_widths))

    def panel(columns: list[int]) -> Panel:
        return whole.with_columns([*labels, *columns]).wrapped(points, size)

    def fits(columns: list[int]) -> bool:
        limit = panel(columns).label_limit
        return limit is None or limit >= NARROWEST_LABEL

    others = range(len(labels), len(whole.headings))
    groups = [list(some) for _, some in groupby(others, lambda index: whole.headings[index].group)]
    current: list[int] = []
    for piece in (piece for group in groups for piece in ([group] if fits(group) else [[i] for i in group])):
        if current and not fits(current + piece):
            yield panel(current)
            current = []
        current += piece
    yield panel(current)


def _pages(panels: list[Panel]) -> list[list[Panel]]:
    """LaTeX would let the rows of a long table run off the page."""
    pages: list[list[Panel]] = [[]]
    used = 0.0
    for panel in panels:
        header = RULES + panel.lines([heading.text for heading in panel.headings])
        piece = None
        for row, starts_group in ((row, index == 0) for rows in panel.groups for index, row in enumerate(rows)):
            lines = panel.lines([entry.text for entry in row]) + 0.5 * starts_group
            if pages[-1] and used + lines + (0 if piece else header) > PAGE_LINES:
                pages.append([])
                piece, used = None, 0
            if piece is None:
                pages[-1].append(piece := replace(panel, groups=[]))
                used += header
            if starts_group or not piece.groups:
                piece.groups.append([])
            piece.groups[-1].append(row)
            used += lines
    return pages
