"""How a table looks, apart from which cells it shows: it can be changed when only the scores are left."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field, StringConstraints

from vos_core.study.recipe import Section

CostName = Literal["parameters", "gflop", "memory", "training_time", "fps"]


def dataset_and_split(dataset: str) -> tuple[str, str]:
    name, _, split = dataset.partition("/")
    return name, split or "val"


def _one_spelling(dataset: str) -> str:
    if dataset_and_split(dataset)[1] not in ("val", "test-dev", "holdout"):
        raise ValueError("a data set is NAME for its val split, or NAME/test-dev, or NAME/holdout")
    return dataset.removesuffix("/val")


DatasetName = Annotated[str, AfterValidator(_one_spelling)]
Measures = Annotated[list[str], Field(min_length=1)]
Inches = Annotated[float, Field(ge=2, le=20)]


class Style(Section):
    """What `matrix.style` may set for all tables."""

    measures: Measures | dict[DatasetName, Measures] | None = None
    """The measures shown, for all data sets or by data set; the first is compared. By default the protocol's,
    or only its leading one where data sets stand side by side."""
    costs: list[CostName] = []
    """Cost columns."""
    headings: dict[str, str] = {}
    """Other headings for label columns, measures, data sets, costs and `difference`, as in {G: J&F}."""
    digits: int = Field(default=1, ge=0, le=4)
    """Decimals of a score."""
    spread: Literal["first", "all", "none"] = "first"
    """The measures that show their standard deviation over seeds."""
    difference: Literal["interval", "value", "none"] = "interval"
    """The difference from the baseline: with its interval, alone, or only as a mark on the score."""
    bold: Literal["table", "group", "none"] = "table"
    """Bold is the best value in the table, or in each group of rows."""
    latex: bool = False
    """Take a title, caption, heading or row label as LaTeX if it has a command or a formula."""
    span: Literal["auto", "column", "page"] = "auto"
    """`auto` takes one column of the paper, and both only if it must."""
    column_width: Inches = 3.25
    """The paper's column, in inches. The default is CVPR's."""
    page_width: Inches = 6.875
    """Both columns together, or the text of a one-column paper, in inches."""


class TableStyle(Style):
    """All of one table's looks."""

    caption: str | None = None
    """Replaces the title and the caption. What a reader must know, such as that the data is generated, is added."""
    label: Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9:._/+-]+$")] | None = None
    r"""For \ref, and the start of its macros' names."""
    hide: list[str] = []
    """Headings of label columns to leave out, and `paper` for the columns of Guo et al."""
