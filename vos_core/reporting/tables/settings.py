"""Cells' settings side by side. Nothing here knows a setting by name, so a new one needs no change."""

from collections.abc import Sequence
from typing import Any

from vos_core.reporting.runs import CellResult
from vos_core.reporting.tables.phrases import show
from vos_core.reporting.tables.rows import ResultTable
from vos_core.study.matrix import setting_path
from vos_core.study.recipe import LATER_STAGES, METHODS, Learning

NOT_SET = "not set"

Values = dict[CellResult, str]  # of one setting, in the cells to which it applies


def is_within(setting: str, other: str) -> bool:
    """As `train.loss.gamma` is within `train.loss`, and each within itself."""
    return f"{setting}.".startswith(f"{other}.")


def choice_of(setting: str, cell: CellResult) -> str | None:
    """For a setting of a component, the setting that chooses the component: `train.loss.gamma` -> `train.loss`."""
    outer = [other for other in cell.settings if setting.startswith(f"{other}.")]
    return max(outer, key=len, default=None)


def overridden(setting: str) -> str | None:
    """For a later stage's own setting, the one that it replaces: `bptt.rate` -> `train.rate`."""
    stage, _, name = setting.partition(".")
    return f"train.{name}" if stage in LATER_STAGES and name in Learning.model_fields else None


def method_family(cell: CellResult) -> str | None:
    """The built-in method that its method is, or whose settings it inherits."""
    names = {cell.settings.get("method"), *(setting.partition(".")[0] for setting in cell.settings)}
    return next((name for name in METHODS if name in names), None)


def is_sam2(cell: CellResult) -> bool:
    return method_family(cell) == "sam2"


def compare_settings(cells: Sequence[CellResult]) -> dict[str, Values]:
    """A cell that lacks a setting which another has may yet have a value for it: inherited, or left to its code."""
    settings = {cell: cell.settings | _inherited(cell, cells) for cell in cells}
    values: dict[str, Values] = {}
    for cell in cells:
        unset = dict.fromkeys(_given_to_the_same_component(cell, cells), NOT_SET)
        for setting, value in (unset | settings[cell]).items():
            values.setdefault(setting, {})[cell] = show(value)
    return values


def columns_for(table: ResultTable, setting: str) -> list[int]:
    """The positions of the label columns that stand for it. One that names a component stands for its settings too."""

    def stands_for(name: str) -> bool:
        is_a_setting = any(name in cell.settings for cell in table.cells)  # else it may be a part of one's value
        return is_within(setting, name) or (is_within(name, setting) and not is_a_setting)

    return [i for i, names in enumerate(table.columns.values()) if any(stands_for(setting_path(n)) for n in names)]


def _inherited(cell: CellResult, cells: Sequence[CellResult]) -> dict[str, Any]:
    """Train's values, under the names of the later stages' settings that only other cells give."""
    inherited: dict[str, Any] = {}
    for other in cells:
        for setting in other.settings.keys() - cell.settings.keys():
            runs_the_stage = setting.partition(".")[0] in cell.stages or cell.stages == other.stages
            if runs_the_stage and (source := overridden(setting)):
                inherited |= {
                    name.replace(source, setting, 1): value
                    for name, value in cell.settings.items()
                    if is_within(name, source)
                }
    return dict(sorted(inherited.items()))


def _given_to_the_same_component(cell: CellResult, cells: Sequence[CellResult]) -> list[str]:
    """A constructor's keyword whose default we cannot read is a setting only of the cells that give it."""

    def component(setting: str, of: CellResult) -> tuple[str, Any] | None:
        if choice := choice_of(setting, of):
            return choice, of.settings[choice]
        if is_within(setting, "options"):
            return "options", of.settings.get("method") or of.settings.get("tracker") or of.settings.get("code")
        return None

    return [
        setting
        for other in cells
        for setting in other.settings
        if setting not in cell.settings and (own := component(setting, cell)) and own == component(setting, other)
    ]
