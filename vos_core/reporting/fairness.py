"""What differs between a table's rows besides what their labels say."""

from vos_core.reporting.departures import show
from vos_core.reporting.rows import Table
from vos_core.reporting.runs import TRAININGS, Cell


def unnamed_differences(table: Table) -> dict[str, str]:
    """A setting that only some rows read, such as one method's own, counts among those rows alone."""
    values: dict[str, dict[Cell, str]] = {}
    for cell in table.cells:
        for setting in (setting for setting in cell.settings if setting not in table.named_settings):
            values.setdefault(setting, {})[cell] = show(cell.settings[setting])
    differing = {name: found for name, found in values.items() if len(set(found.values())) > 1}
    return {name: f"{name} is {table.by_cell(found.get)}" for name, found in differing.items()}


def budget(cell: Cell) -> str:
    """The steps that one run took, stage by stage, as its jobs recorded them."""
    if not cell.trainings:
        return "none here"
    run = (cell.shown or cell.runs)[0]
    stages = {stage: [run.results.record(name) for name in run.jobs_of(stage)] for stage in TRAININGS}
    steps = [
        f"{stage} {sum(record['steps'] for record in records):,}"
        if all("steps" in record for record in records)
        else f"{stage} not recorded"
        for stage, records in stages.items()
        if records
    ]
    return f"{' + '.join(steps)} at batch {cell.settings['train.batch']}"
