"""A co-author's YAML file over a bundle: other looks, and new tables and claims over the same cells."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from vos_core.errors import InputError, collect
from vos_core.planning.checks import is_read
from vos_core.planning.export import declared_settings
from vos_core.reporting.bundles.bundle import Bundle
from vos_core.reporting.bundles.merging import with_left_out
from vos_core.study.components import CellSettings
from vos_core.study.labels import check_labels, labelled_settings
from vos_core.study.loading import merge, suggest, validate
from vos_core.study.matrix import Claim, Matrix, Table
from vos_core.study.style import dataset_and_split
from vos_core.study.tables import on_datasets, resolve_table
from vos_core.study.yaml_files import read_yaml

SECTIONS = ("tables", "claims", "style", "layout")


def restyled(bundle: Bundle, file: Path) -> Bundle:
    """The file is a study's `matrix`, without cells. It is merged over the bundle's, as a study file would be."""
    study, given = bundle.study, _read(file)
    try:
        matrix = validate(Matrix, _merged(study, given))
        cells = BundleCells(study)
        tables = collect(lambda name: cells.resolve(name, matrix).described(name), matrix.tables)
        claims = [cells.describe_claim(name, claim) for name, claim in matrix.claims.items() if claim]
    except InputError as error:
        raise InputError(*(f"{file}: {fault}" for fault in error.faults)) from None
    stems = {table["name"]: table["stem"] for table in study["tables"]}
    tables = [table | {"stem": stems.get(table["name"], table["stem"])} for table in tables]
    return Bundle(bundle.origin, study | {"tables": tables, "claims": claims, "layout": matrix.layout}, bundle.jobs)


def _read(file: Path) -> dict[str, Any]:
    if not file.is_file():
        raise InputError(f"{file} does not exist. Give --tables a YAML file.")
    given = read_yaml(file)
    if given.keys() == {"matrix"} and isinstance(given["matrix"], dict):
        given = given["matrix"]
    if other := [key for key in given if key not in SECTIONS]:
        raise InputError(
            f"{file}: {other[0]} cannot be set, as a bundle's runs are fixed. Keep to {', '.join(SECTIONS)}."
        )
    if wrong := [key for key in given if key != "layout" and not isinstance(given[key], dict)]:
        raise InputError(f"{file}: {wrong[0]} needs lines of `name: ...` under it.")
    return given


def _merged(study: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    """The file's `style` replaces the tables' own looks too. Null drops a table."""
    restyled = given.get("style", {}).keys() - {"headings"}
    tables = {
        table["name"]: {key: table[key] for key in Table.model_fields if key in table and key not in restyled}
        | {"columns": dict(table["columns"])}
        for table in study["tables"]
    }
    for name, changes in given.get("tables", {}).items():
        if name in tables and isinstance(changes, dict) and "columns" in changes:
            del tables[name]["columns"]  # their order says which label is which, so they do not merge
    claims = {
        claim["name"]: {key: claim[key] for key in Claim.model_fields if key in claim} for claim in study["claims"]
    }
    own = {"cells": {}, "tables": tables, "claims": claims, "style": study["style"], "layout": study["layout"]}
    matrix = merge(own, given)
    return matrix | {"tables": {name: table for name, table in matrix["tables"].items() if table is not None}}


class BundleCells:
    """A bundle's cells, as a table or a claim may name them."""

    def __init__(self, study: dict[str, Any]) -> None:
        self.study = study
        self.declared: dict[str, CellSettings] = {name: declared_settings(d) for name, d in study["declared"].items()}
        # The cell that holds a named cell's scores on a data set and split.
        self.evaluations: dict[tuple[str, str, str], str] = {
            (name, cell.values["evaluate_on"], cell.values["split"]): name for name, cell in self.declared.items()
        }
        for table in study["tables"]:
            for dataset, cells in table["evaluations"].items():
                self.evaluations |= {(name, *dataset_and_split(dataset)): cell for name, cell in cells.items()}

    def resolve(self, name: str, matrix: Matrix) -> Table:
        names = {cell for cell, _, _ in self.evaluations}
        table = resolve_table(name, matrix.tables[name], names, self.study["sweeps"], matrix.style)
        table = on_datasets(name, table, self._evaluate, any(split == "test-dev" for *_, split in self.evaluations))
        absent = [cell for cell in table.cells if cell not in self.declared]
        faults = [f"the cell {cell} has scores only by data set. Name those in `datasets`." for cell in absent]
        if faults := faults or [*self._check_columns(table), *check_labels(table, self.declared)]:
            raise InputError(*(f"table {name}: {fault}" for fault in faults))
        return table

    def describe_claim(self, name: str, claim: Claim) -> dict[str, Any]:
        known = {*self.declared, *(cell for old in self.study["claims"] for cell in old["cells"])}
        if unknown := [cell for cell in claim.cells if cell not in known]:
            raise InputError(f"claim {name}: there is no cell '{unknown[0]}'.{suggest(unknown[0], known)}")
        return with_left_out({"name": name, **claim.model_dump(mode="json"), "cells": claim.cells}, self.declared)

    def _evaluate(self, cell: str, dataset: str) -> str | None:
        found = self.evaluations.get((cell, *dataset_and_split(dataset)))
        others = [held for (name, _, _), held in self.evaluations.items() if name == cell]
        if not found and not self.declared[others[0]].values.get("masks"):
            raise InputError(f"the bundle has no scores of the cell {cell} on {dataset}.")
        return found

    def _check_columns(self, table: Table) -> Iterator[str]:
        """A setting that no cell has, or that a cell never read, would leave its labels unchecked."""
        known = {"options", *(path for cell in self.declared.values() for path in cell.values)}
        # The study has checked its own columns, which may name the settings of a method that it left out.
        known |= {setting for old in self.study["tables"] for _, settings in old["columns"] for setting in settings}
        for setting in table.named_settings:
            if setting not in known:
                yield f"a column names '{setting}', no setting of its rows.{suggest(setting, known)}"
        for cell, labelled in labelled_settings([table], self.declared).items():
            for setting in sorted(labelled):
                if not is_read(setting, self.declared[cell], self.study["cells"][cell]["settings"]):
                    yield f"it labels the cell {cell} with its {setting}, which that never read. Use a dash."
