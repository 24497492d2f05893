"""Whether two bundles hold runs of one experiment. Only the seed, the precision and the machine may differ."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from vos_core.jobs.defaults import by_path
from vos_core.jobs.job import Job
from vos_core.jobs.stages import PRODUCERS
from vos_core.plurals import first_few
from vos_core.reporting.bundles.bundle import Bundle
from vos_core.reporting.runs import CellResult, RunResult

PRECISION = ("precision", "numerics.precision")
MOST_NAMED = 3  # cells, in one message

Facts = dict[str, Any]


def check_agreement(first: Bundle, second: Bundle) -> list[str]:
    """A fault for each thing that differs, with the cells that it concerns."""
    cells_by_difference: dict[str, list[str]] = defaultdict(list)
    for name in (name for name in first.cells if name in second.cells):
        for difference in _of_cell(first.cells[name], second.cells[name]):
            cells_by_difference[difference].append(name)
    differences = [f"{difference} ({_name_cells(cells)})" for difference, cells in cells_by_difference.items()]
    differences = differences or list(_across_cells(first, second))
    return [f"{first.origin} and {second.origin} do not merge: {difference}." for difference in differences]


def is_seeded(job: Job) -> bool:
    """By its run's seed. That of generated videos is part of the data."""
    return "seed" in job.settings and job.stage not in PRODUCERS


def _of_cell(first: CellResult, second: CellResult) -> list[str]:
    """Its jobs decide, as they are all that can change a result. But users know a setting by the cell's name for it."""
    if "masks" in first.settings and "masks" in second.settings and _masks(first) != _masks(second):
        return ["they hold other folders of masks under one name, and nothing shows those to be seeds of one method"]
    # After `vos keep`, one bundle's own seeds may differ in their code. The notes say so.
    ours, theirs = ([_facts(run) for run in cell.runs] for cell in (first, second))
    if any(facts in theirs for facts in ours):
        return []
    if settings := list(_differing(_settings(first.settings), _settings(second.settings))):
        return settings
    return list(_differing(ours[0], theirs[0]))


def _masks(cell: CellResult) -> list[str | None]:
    return [run.reader.job(run.score).data.get("predictions") for run in cell.runs]


def _settings(settings: dict[str, Any], prefix: str = "") -> Facts:
    return {prefix + path: value for path, value in by_path(settings) if path not in PRECISION}


def _facts(run: RunResult) -> Facts:
    jobs = [run.reader.job(name) for name in run.jobs]
    facts: Facts = {"the stages": " + ".join(dict.fromkeys(job.stage for job in jobs))}
    for position, job in enumerate(jobs):
        # Of several jobs of one stage, as for per-video fine-tuning or two training sets, none may hide another.
        earlier = sum(other.stage == job.stage for other in jobs[:position])
        stage = f"{job.stage} job {earlier + 1}" if earlier else job.stage
        facts |= _settings(job.settings | ({"seed": None} if is_seeded(job) else {}), f"in {stage}, ")
        facts |= {f"the data of {stage} ({role})": key[:10] for role, key in job.data.items()}
        facts[f"the code of {stage}"] = job.code[:10]
    return facts


def _differing(first: Facts, second: Facts) -> Iterator[str]:
    for name in first | second:
        if (one := first.get(name, "not set")) != (other := second.get(name, "not set")):
            yield f"{name} is {one} in the first and {other} in the second"


def _across_cells(first: Bundle, second: Bundle) -> Iterator[str]:
    """A table may compare a cell of one bundle with a cell of the other."""
    ours, theirs = _shared_facts(first), _shared_facts(second)
    return (f"{name} differs" for name in ours if name in theirs and ours[name].isdisjoint(theirs[name]))


def _shared_facts(bundle: Bundle) -> dict[str, set[Any]]:
    facts: dict[str, set[Any]] = defaultdict(set)
    for cell in bundle.cells.values():
        trained_on = " and ".join(split["dataset"] for split in cell.trained_on)
        for run in cell.runs:
            facts[f"the {cell.evaluated_on['split']} data of {cell.evaluated_on['dataset']}"].add(run.ground_truth)
            if packs := [run.reader.job(name).data["train"] for name in run.jobs_of("pack")]:
                facts[f"the training data ({trained_on})"].add(frozenset(packs))
            for name in run.jobs:
                job = run.reader.job(name)
                components = ", ".join(path.partition(":")[2] for path in job.classes)
                facts[f"the code of {job.stage} ({components or job.label})"].add(job.code)
    for entry in bundle.jobs.values():
        for path, checksum in entry["reads"].items():
            facts[f"the file {path}, which {entry['job']['stage']} read for {entry['job']['label']},"].add(checksum)
    return facts


def _name_cells(cells: list[str]) -> str:
    return f"{'cell' if len(cells) == 1 else 'cells'} {first_few(cells, MOST_NAMED)}"
