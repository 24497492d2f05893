"""The matrix as data: cells, the tables whose rows point at them, and claims about them."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, FiniteFloat, StringConstraints, model_validator

from vos_core.kinds import KINDS
from vos_core.study.recipe import WHOLE_VALUES, Positive, Section
from vos_core.study.style import DatasetName, Style, TableStyle

Name = Annotated[str, StringConstraints(pattern=r"^\w[\w.+-]*$", max_length=100)]  # becomes part of a path
Figures = tuple[float, float | None, float | None]  # G, J, F
ByMeasure = dict[str, float | None]
TABLE_FILES = (".md", ".tex", ".csv", ".macros.tex")  # each follows the table's stem


def table_stem(name: str) -> str:
    return f"table{name}" if name[0].isdigit() else f"table_{name}"


def setting_path(path: str) -> str:
    """A component's name stands at the component's own path: `train.loss.name` is `train.loss`."""
    owner, _, last = path.rpartition(".")
    return owner if last == "name" and any(owner.endswith(f".{kind.key}") for kind in KINDS.values()) else path


def whole_setting(path: str) -> str:
    return next((whole for whole in WHOLE_VALUES if path.startswith(f"{whole}.")), path)


def overlap(setting: str, other: str) -> bool:
    """Whether they are the same, or one is part of the other, as `options.kernel` is of `options`."""
    return f"{setting}.".startswith(f"{other}.") or f"{other}.".startswith(f"{setting}.")


class Row(Section):
    labels: list[str] = []
    """One text per column. A row that points at a grid leaves out the columns that name the grid's settings."""
    cell: Name | None = None
    """The cell whose scores it shows."""
    quoted: Figures | ByMeasure | dict[DatasetName, ByMeasure] | None = None
    """In place of a cell: scores published elsewhere, as [G, J, F], by measure, or by data set and measure."""
    paper: Figures | None = None
    """The G, J and F of Guo et al. for this row. A table that has any mirrors one of theirs."""
    versus: Name | None = None
    """The cell that it is compared with; by default that of its group's first row."""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.cell is None) == (self.quoted is None):
            raise ValueError("a row has either a cell or quoted figures")
        return self


class Table(TableStyle):
    title: str
    """The caption's first sentence."""
    columns: dict[str, list[Annotated[str, AfterValidator(setting_path)]]] = Field(min_length=1)
    """Each label column's heading, and the settings that its labels name. Each row's cell must set those itself."""
    groups: list[Annotated[list[Row], Field(min_length=1)]] = Field(min_length=1)
    """Rows, in groups that a rule separates."""
    notes: list[str] = []
    """Remarks for the notes in the table's Markdown file."""
    datasets: list[DatasetName] = Field(default=[], max_length=20)
    """Column groups, as in [davis, davis/test-dev, mose]: every row's cell is evaluated on each."""

    @model_validator(mode="after")
    def _quotes_name_their_data(self) -> Self:
        for row in (row for row in self.rows if row.quoted):
            is_by_dataset = isinstance(row.quoted, dict) and all(isinstance(v, dict) for v in row.quoted.values())
            if is_by_dataset and (unknown := set(row.quoted or ()) - set(self.datasets)):
                raise ValueError(f"the row {row.labels} quotes {unknown.pop()}, which is not in the table's datasets")
            if len(self.datasets) > 1 and not is_by_dataset:
                example = f"{{{self.datasets[0]}: {{J: 70.0}}}}"
                raise ValueError(f"the row {row.labels} must say which data sets it quotes, as in quoted: {example}")
        return self

    @property
    def named_settings(self) -> list[str]:
        """Those that the columns name; a part of one, such as `train.data.davis.weight`, as the whole."""
        return [whole_setting(setting) for settings in self.columns.values() for setting in settings]

    @property
    def rows(self) -> list[Row]:
        return [row for group in self.groups for row in group]

    @property
    def named_cells(self) -> list[str]:
        return list(dict.fromkeys(name for row in self.rows for name in (row.cell, row.versus) if name))

    @property
    def cells(self) -> list[str]:
        """Those whose scores it needs."""
        return list(dict.fromkeys(cell for name in self.named_cells for cell in self.evaluated(name)))

    def evaluated(self, cell: str) -> list[str]:
        """The cells that give the scores of a cell that a row names."""
        return [cell]

    def described(self, name: str) -> dict[str, Any]:
        """As a publication holds it. The columns become pairs, since their order must count in its digest."""
        described = {"name": name, "stem": table_stem(name), **self.model_dump(mode="json"), "cells": self.cells}
        return described | {"columns": list(self.columns.items())}


class Difference(Section):
    cell: Name
    """The cell that is claimed to be the better."""
    versus: Name
    """The cell whose G is subtracted."""

    @model_validator(mode="after")
    def _has_two_cells(self) -> Self:
        if self.cell == self.versus:
            raise ValueError(f"'{self.cell}' is compared with itself; name another cell in versus")
        return self


class Contrast(Difference):
    exceeds: Difference | None = None
    """Another difference, which is subtracted: the claim is then that this gain is the larger."""
    paper: float | None = None
    """The same contrast in the paper's figures."""

    @property
    def cells(self) -> list[str]:
        return [name for pair in (self, self.exceeds) if pair for name in (pair.cell, pair.versus)]


class Claim(Section):
    text: str
    """The claim, in a sentence."""
    contrasts: list[Contrast] = Field(min_length=1)
    """The differences in G that it says are all above zero."""
    margin: Positive | None = None
    """Makes it a claim of equivalence: that all of them lie within so many points of zero."""
    at_least: FiniteFloat | None = None
    """Makes it the claim that all of them lie above so many points."""
    at_most: FiniteFloat | None = None
    """Makes it the claim that all of them lie below so many points."""

    @model_validator(mode="after")
    def _has_one_bound(self) -> Self:
        if sum(bound is not None for bound in (self.margin, self.at_least, self.at_most)) > 1:
            raise ValueError("a claim has only one of margin, at_least and at_most; make it two claims")
        return self

    @property
    def cells(self) -> list[str]:
        return list(dict.fromkeys(name for contrast in self.contrasts for name in contrast.cells))


class Matrix(Section):
    cells: dict[Name, dict[str, Any]]
    """Each cell's overrides of the study's defaults, and optionally a `base` cell, a `grid`, or outside `masks`."""
    tables: dict[Name, Table]
    """The tables, by number or name."""
    claims: dict[Name, Claim | None] = {}
    """The claims to check, by number or name; null drops one."""
    style: Style = Style()
    """How tables look, unless they say otherwise."""
    layout: Literal["full", "plain"] = "full"
    """`plain` is the paper's layout: means alone, without spreads, differences or bold."""
