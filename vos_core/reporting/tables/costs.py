"""Cost columns: what each row's model needs, and the device and input on which that was measured."""

from dataclasses import dataclass
from statistics import fmean
from string import ascii_lowercase

from vos_core.plurals import counted
from vos_core.reporting.runs import TRAINING_STAGES, RunResult
from vos_core.reporting.tables.phrases import listed
from vos_core.reporting.tables.rows import ResultRow, ResultTable

# Each cost's name in a record and in CSV, its heading, and its units from the largest down.
COSTS: dict[str, tuple[str, str, dict[str, float]]] = {
    "parameters": ("parameters", "Params", {"M": 1e6}),
    "gflop": ("gflop_per_frame", "GFLOP", {"": 1}),
    "memory": ("peak_memory_gb", "Memory", {"GB": 1}),
    "training_time": ("training_seconds", "Training", {"h": 3600, "min": 60, "s": 1}),
    "fps": ("frames_per_second", "FPS", {"": 1}),
}


@dataclass(frozen=True)
class CostColumn:
    name: str
    heading: str
    numbers: list[str | None]  # by row, in the heading's unit
    letters: list[str]  # tell apart the conditions of measuring, where they differ

    @property
    def texts(self) -> list[str]:
        return [
            f"{number}{letter}" if number else "-" for number, letter in zip(self.numbers, self.letters, strict=True)
        ]


@dataclass(frozen=True)
class Costs:
    columns: list[CostColumn]
    conditions: str  # for the caption


def measured(row: ResultRow, cost: str) -> tuple[float | None, str]:
    """A cost, and the conditions that it depends on."""
    if cost == "training_time":
        return _training_time(row)
    record = row.cell.runs[0].reader.record(row.cost) if row.cost else {}
    workload = []
    if objects := record.get("objects"):  # a mean over videos
        workload.append("1 object" if objects == 1 else f"{objects:g} objects")
    if size := record.get("frame_size"):
        workload.append(f"{size} video")  # which the network may resize
    conditions = [f"for {' in '.join(workload)}"] if workload else []
    if cost != "gflop":
        device = record.get("device", "an unknown device")
        has_threads = "CPU" in device and "thread" not in device and record.get("threads")
        conditions.append(f"on {device}" + (f" with {counted(record['threads'], 'thread')}" if has_threads else ""))
        conditions += [f"in {record['precision']}"] if "precision" in record else []
        conditions += ["with CUDA graphs"] if record.get("cuda_graphs") else []
    if cost == "fps" and record.get("machine_was_busy"):
        conditions.append("while other work ran")
    return record.get(COSTS[cost][0]), "" if cost == "parameters" else " ".join(conditions)


def _training_time(row: ResultRow) -> tuple[float | None, str]:
    """Of all stages, whether or not another row shares them. Seeds that are still training do not count."""
    finished = {run: seconds for run in row.cell.distinct_runs if (seconds := training_seconds(run)) is not None}
    if not finished:
        return None, ""
    devices = {
        f"{count} \N{MULTIPLICATION SIGN} {device}" if (count := record.get("devices", 1)) > 1 else device
        for record in (run.reader.record(job) for run in finished for job in run.jobs_of(*TRAINING_STAGES))
        for device in record.get("device", "an unknown device").split("; ")
    }
    return fmean(finished.values()), f"on {listed(sorted(devices))}"


def training_seconds(run: RunResult) -> float | None:
    """Of all stages, once they have finished. A resumed job's record has only its last attempt; its curves have all."""
    records = {job: run.reader.record(job) for job in run.jobs_of(*TRAINING_STAGES)}
    if not records or not all("seconds" in record for record in records.values()):
        return None
    seconds = 0.0
    for job, record in records.items():
        points = (point for curve in run.reader.curves(job) for point in curve)
        seconds += sum(point.get("seconds", 0) for point in points) or record.get("training_seconds", record["seconds"])
    return seconds


def cost_columns(table: ResultTable) -> Costs:
    columns = []
    letters: dict[str, str] = {}
    headings_by_conditions: dict[str, list[str]] = {}
    for cost in dict.fromkeys(table.style.costs):
        found = [measured(row, cost) if row else (None, "") for row in _costed_rows(table)]
        _, name, units = COSTS[cost]
        values = [value for value, _ in found if value is not None]
        unit = next((unit for unit, size in units.items() if max(values, default=size) >= size), list(units)[-1])
        digits = _digits([value / units[unit] for value in values])
        numbers = [None if value is None else f"{value / units[unit]:.{digits}f}" for value, _ in found]
        conditions = dict.fromkeys(text for value, text in found if value is not None)
        marks = [""] * len(found)
        if len(conditions) > 1:
            for text in conditions:
                letters.setdefault(text, ascii_lowercase[len(letters) % 26] * (1 + len(letters) // 26))
            marks = [f" ({letters[text]})" if text in conditions else "" for _, text in found]
        elif any(conditions):
            headings_by_conditions.setdefault(next(iter(conditions)), []).append(name)
        columns.append(CostColumn(cost, table.heading(cost, f"{name} ({unit})" if unit else name), numbers, marks))
    sentences = [f"{listed(names)} {text}." for text, names in headings_by_conditions.items()]
    sentences += [f"({letter}) Measured {text or 'on an unknown input'}." for text, letter in letters.items()]
    return Costs(columns, " ".join(sentences))


def _costed_rows(table: ResultTable) -> list[ResultRow | None]:
    """Each row on the first data set that it is run on."""
    lines = zip(*(part.all_rows for part in table.parts), strict=True)
    return [next((row for row in line if isinstance(row, ResultRow)), None) for line in lines]


def _digits(values: list[float]) -> int:
    """Enough decimals for two significant digits of the smallest."""
    smallest = min((value for value in values if value), default=1)
    return next((digits for digits in range(1, 4) if smallest >= 10 ** (1 - digits)), 4) if smallest < 100 else 0
