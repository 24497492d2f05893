"""What cells have produced so far, read from their jobs' folders."""

from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean, stdev
from typing import Any

from vos_core.reporting.readers import JobReader
from vos_core.scoring.stored import ObjectValue, by_object

MEASURES = ("G", "J", "F")  # of a run that is not scored, and so names none
TRAINING_STAGES = ("pretrain", "train", "extra", "bptt", "finetune", "finetune_video", "command_train")
BACKBONE_SETTINGS = ("network.backbone", "backbone_weights")  # as prefixes


@dataclass(frozen=True, eq=False)
class RunResult:
    """One seed of one cell. Jobs go by their folders' names."""

    reader: JobReader
    seed: int | None  # None if no seed affects it
    infer: str | None  # its inference job; None for outside masks
    score: str  # its scoring job
    jobs: list[str]  # all that it needs, parents first
    kept: list[str]  # those that an earlier version of the code computed, which only `vos keep` allows
    imported: dict[str, Any] | None = None  # scores from an evaluation server

    @property
    def scores(self) -> dict[str, Any]:
        """Empty until its scoring job has finished."""
        return self.reader.scores(self.score)

    @property
    def objects(self) -> dict[str, dict[str, Any]]:
        """Each object's video and scores."""
        return self.scores["objects"]

    def by_object(self, measure: str) -> dict[str, ObjectValue]:
        return by_object(self.scores, measure)

    @property
    def status(self) -> str:
        if not self.scores:
            return "pending"
        if self.scores["scored"]:
            return "scored"
        return "imported" if self.imported else "not scored"

    @property
    def measures(self) -> dict[str, float | None]:
        """Its protocol's measures, the leading one first."""
        source = self.imported if self.imported and self.status == "imported" else self.scores
        return {measure: source.get(measure) for measure in self.scores.get("measures", MEASURES)}

    @property
    def key(self) -> str:
        return self.reader.job(self.score).key

    @property
    def ground_truth(self) -> str:
        """The fingerprint of the data that it is scored on."""
        return self.reader.job(self.score).data["masks"]

    @property
    def inference_record(self) -> dict[str, Any]:
        return self.reader.record(self.infer) if self.infer else {}

    @property
    def submission(self) -> str | None:
        return f"{self.score}/{self.scores['submission']}" if "submission" in self.scores else None

    @property
    def trainings(self) -> frozenset[str]:
        """The jobs that stand for its luck in training. None do for published weights."""
        if trained_here := self.jobs_of(*TRAINING_STAGES):
            return frozenset(trained_here)
        # Outside masks, and a command that only infers, come from a training that we did not see.
        return frozenset(self.jobs_of("command_infer") if self.infer else [self.score])

    def jobs_of(self, *stages: str) -> list[str]:
        return [name for name in self.jobs if name.partition("/")[0] in stages]


@dataclass(frozen=True, eq=False)
class CellResult:
    name: str
    settings: dict[str, Any]  # those that its jobs read, by dotted name
    defaults: dict[str, Any]  # the default declared in code, of those that have one
    pinned: list[str]  # the settings that it sets itself, whatever the study says
    evaluated_on: dict[str, Any]
    trained_on: list[dict[str, Any]]
    runs: list[RunResult]
    citations: list[Citation] = field(default_factory=list)

    @cached_property
    def trainings(self) -> set[str]:
        """Its jobs that a seed affects."""
        return {name for run in self.runs for name in run.jobs_of(*TRAINING_STAGES)}

    @property
    def measure_names(self) -> list[str]:
        """Its protocol's measures, the leading one first."""
        return list((self.counted_runs or self.runs)[0].measures)

    @property
    def stages(self) -> list[str]:
        return self.settings.get("stages", [])

    @cached_property
    def distinct_runs(self) -> list[RunResult]:
        """Seeds that change nothing, or copies of a folder, count once: they must not pass for several that agree."""
        first_runs: dict[str, RunResult] = {}
        for run in self.runs:
            first_runs.setdefault(run.inference_record.get("masks_digest", run.score), run)
        return list(first_runs.values())

    def runs_with(self, *statuses: str) -> list[RunResult]:
        return [run for run in self.distinct_runs if run.status in statuses]

    @property
    def counted_runs(self) -> list[RunResult]:
        """Those in its means."""
        return self.runs_with("scored", "imported")

    @property
    def status(self) -> str:
        return next(status for status in ("scored", "imported", "not scored", "pending") if self.runs_with(status))

    def values(self, measure: str) -> list[float]:
        """One per counted run, or none if an import lacks this measure."""
        values = [value for run in self.counted_runs if (value := run.measures.get(measure)) is not None]
        return values if len(values) == len(self.counted_runs) else []

    def mean(self, measure: str) -> float | None:
        values = self.values(measure)
        return fmean(values) if values else None

    def standard_deviation(self, measure: str) -> float | None:
        values = self.values(measure)
        return stdev(values) if len(values) > 1 else None


@dataclass(frozen=True)
class Citation:
    """A tuning table from which a cell took some settings."""

    table: str
    trials: list[CellResult]
    pinned: CellResult  # the trial whose values the cell has
    settings: list[str]  # those that the trials vary
    other_settings: list[str]  # those in which the cell differs from its trial
    measure: str | None


def load_cells(publication: dict[str, Any], reader: JobReader) -> dict[str, CellResult]:
    cells = {name: _load_cell(name, cell, reader) for name, cell in publication["cells"].items()}
    for name, cell in publication["cells"].items():
        for cited in cell.get("tuned_by", ()):
            if cells.keys() >= set(cited["trials"]):  # a cell's own scores and the claims do without them
                trials = {"trials": [cells[trial] for trial in cited["trials"]], "pinned": cells[cited["pinned"]]}
                cells[name].citations.append(Citation(**cited | trials))
    return cells


def _load_cell(name: str, cell: dict[str, Any], reader: JobReader) -> CellResult:
    runs = [RunResult(reader, **run) for run in cell["runs"]]
    settings = cell["settings"]
    # A user's method may name our backbone in its source and yet build another. Its inference job saw which.
    if any(run.inference_record.get("has_own_backbone") for run in runs):
        settings = {setting: value for setting, value in settings.items() if not setting.startswith(BACKBONE_SETTINGS)}
    return CellResult(name, settings, cell["defaults"], cell["pinned"], cell["evaluated_on"], cell["trained_on"], runs)
