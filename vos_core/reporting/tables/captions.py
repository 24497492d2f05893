"""The sentences that say what produced a table: its data, protocol, model size and seeds."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from vos_core.plurals import counted
from vos_core.reporting.runs import CellResult
from vos_core.reporting.tables.rows import ResultTable
from vos_core.reporting.tables.settings import is_sam2
from vos_core.study.tables import GENERATED_VIDEOS

DAVIS_VAL = {"videos": 30, "frames": 1999, "objects": 61}
SPARSE_LAYOUTS = ("youtube_vos", "folders", "lvos", "vost", "sav")  # these may leave frames unannotated

Describe = Callable[[CellResult], str | None]


@dataclass(frozen=True)
class EvaluatedData:
    name: str  # short
    full_name: str
    videos: str = ""  # how many, unless its name says it all
    sizes: str = ""
    doubt: str = ""  # why it must not pass for DAVIS 2017
    is_stand_in: bool = False  # for a val split, so that no caption may leave it unsaid


def caption(table: ResultTable, study: str) -> str:
    describers: dict[str, Describe] = {"Evaluated on": evaluated_on, "Scoring:": protocol}
    sentences = [f"Study: {study}."]
    for part in table.parts:
        sentences += _sentences(part, {lead: with_scores(part, describe) for lead, describe in describers.items()})
    describers = {"Trained on": trained_on, "Model size:": model_size, "Runs:": seeds}
    if not any("network.resolution" in cell.settings for cell in table.cells):
        del describers["Model size:"]
    return " ".join(sentences + table.for_each_dataset(lambda part: _sentences(part, describers)))


def _sentences(table: ResultTable, describers: Mapping[str, Describe]) -> list[str]:
    return [f"{lead} {text}." for lead, describe in describers.items() if (text := table.describe_rows(describe))]


def with_scores(table: ResultTable, describe: Describe) -> Describe:
    """A pending row's data is known from any finished row on the same data."""
    finished = {_data_of(cell): cell for cell in table.cells if cell.status != "pending"}
    return lambda cell: describe(finished.get(_data_of(cell), cell) if cell.status == "pending" else cell)


def _data_of(cell: CellResult) -> tuple[str, str, bool]:
    return cell.runs[0].ground_truth, cell.evaluated_on["dataset"], cell.runs[0].infer is None


def evaluated_data(cell: CellResult) -> EvaluatedData:
    split = cell.evaluated_on
    scores: dict[str, Any] = next((run.scores for run in cell.runs if run.scores), {})
    counts, sizes = scores.get("counts"), _sizes(cell, scores)
    videos = counted(counts["videos"], "video") if counts else ""
    official_name = f"DAVIS 2017 {split['split']}"
    if split["generated"]:
        name = f"{_generated(split)} {'held-out train' if split['holdout'] else split['split']} videos, not DAVIS"
        return EvaluatedData(name, name, sizes=sizes, is_stand_in=True)
    if split["official"] and not split["holdout"] and counts in (None, DAVIS_VAL):
        return EvaluatedData(official_name, official_name)
    if split["holdout"]:
        full_name = f"a hold-out of {100 * split['holdout']:g} % from the train split of {_name(split)}"
        return EvaluatedData(f"a hold-out from {split['dataset']} train", full_name, videos, sizes, is_stand_in=True)
    if not split["split"]:  # a bare folder of masks
        return EvaluatedData(f"the videos in {split['dataset']}", f"the videos in {_name(split)}", videos, sizes)
    doubt = ""
    if split["layout"] == "davis2017" and counts:
        if split["dataset"].lower() == "davis" and counts["videos"] < DAVIS_VAL["videos"]:  # test-dev has as many
            doubt = f"a subset, not {official_name}"
        elif split["split"] == "val":  # a blurred copy has the right counts too
            doubt = "not verified as the official data" if counts == DAVIS_VAL else f"not {official_name}"
    full_name = f"the {split['split']} split of {_name(split)}"
    return EvaluatedData(f"{split['dataset']} {split['split']}", full_name, videos, sizes, doubt)


def evaluated_on(cell: CellResult) -> str:
    data = evaluated_data(cell)
    remarks = "; ".join(filter(None, [data.sizes, data.doubt]))
    return f"{data.full_name} ({remarks})" if remarks else data.full_name


def data_heading(part: ResultTable) -> str:
    """Above the columns of one data set."""
    cell = next((cell for cell in part.cells if cell.status != "pending"), part.cells[0])
    split, data = cell.evaluated_on, evaluated_data(cell)
    if split["generated"]:
        if split["dataset"] == GENERATED_VIDEOS:
            return f"Generated {split['split']}"
        return f"Generated {split['dataset']} {split['split']}".removesuffix(" val")
    if split["holdout"] and data.is_stand_in:
        return f"{split['dataset']} hold-out"
    return f"{data.name} (subset)" if "subset" in data.doubt else data.name


def _generated(split: dict[str, Any]) -> str:
    """A generated task goes by its name."""
    return "generated" if split["dataset"] == GENERATED_VIDEOS else f"generated {split['dataset']}"


def _name(split: dict[str, Any]) -> str:
    return f"{split['dataset']}, from {split['origin']}" if split["origin"] else str(split["dataset"])


def _sizes(cell: CellResult, scores: dict[str, Any]) -> str:
    if not scores:
        return "not yet counted"
    sizes = {plural: counted(count, plural.removesuffix("s")) for plural, count in scores["counts"].items()}
    annotated = scores["counts"]["frames"]
    propagated = scores.get("propagated_frames") if cell.runs[0].infer else None
    if propagated and propagated > annotated:
        sizes["frames"] = f"all {propagated:,} frames propagated, {annotated:,} of them annotated"
    elif not propagated and scores["scored"] and cell.evaluated_on["layout"] in SPARSE_LAYOUTS:
        sizes["frames"] = counted(annotated, "annotated frame")
    return ", ".join(sizes.values())


def protocol(cell: CellResult) -> str | None:
    return next((run.scores["protocol"] for run in cell.runs_with("scored")), None)


def trained_on(cell: CellResult) -> str | None:
    """Fine-tuning sees only the masks that the evaluation gives. The labels and the notes say which rows have it."""
    sources = [
        _training_set(cell, split, videos) for split, videos in zip(cell.trained_on, _video_counts(cell), strict=True)
    ]
    if not sources and "finetune" in cell.stages:
        sources = ["only the masks given with the evaluated videos"]
    if "train_command" in cell.settings:
        return f"what its own command was handed: {' and '.join(sources) or 'no data'}"
    if is_sam2(cell):
        sources.insert(0, "whatever the weights of SAM 2.1 were trained on")
    if init := cell.settings.get("init"):
        sources.insert(0, f"whatever the weights in {init} were trained on")
    return " and ".join(sources) or None


def _video_counts(cell: CellResult) -> list[int | None]:
    """Of each set that it is trained on, as the job that packed it recorded."""
    run = cell.runs[0]
    for command in run.jobs_of("command_train"):
        return run.reader.record(command).get("videos") or [None] * len(cell.trained_on)
    packs = dict.fromkeys(
        parent
        for name in run.jobs_of("pretrain", "train", "extra", "bptt")
        for parent in run.reader.job(name).parents.values()
        if parent.startswith("pack/")
    )
    # Both are in order of first use; but two data sets with equal content share one pack, and then go uncounted.
    if len(packs) != len(cell.trained_on):
        return [None] * len(cell.trained_on)
    return [run.reader.record(pack).get("videos") for pack in packs]


def _training_set(cell: CellResult, split: dict[str, Any], videos: int | None) -> str:
    is_stills = split["dataset"] == "stills"
    if split["generated"]:
        name = "generated still images" if is_stills else f"{_generated(split)} videos"
    elif split["official"]:
        name = "the rest of DAVIS 2017 train" if split["holdout"] else "DAVIS 2017 train"
    elif is_stills:
        name = _name(split)
    elif split["holdout"]:
        name = f"the rest of the train split of {_name(split)}"
    else:
        name = f"the train split of {_name(split)}"
    if videos is None:
        return name
    size = counted(videos, "image" if is_stills else "video")
    if held_out := cell.settings.get("train.data", {}).get(split["dataset"], {}).get("held_out"):
        size += f", {held_out} of them held out"
    return f"{name} ({size})"


def model_size(cell: CellResult) -> str | None:
    settings = cell.settings
    if "network.resolution" not in settings:
        return "unknown, for an outside method"
    own = f"SAM 2.1 {settings['sam2.size']}" if is_sam2(cell) else "the method's own backbone"
    parts = [settings.get("network.backbone", own)]
    for setting, unit in (("network.stages", "stages"), ("network.width", "channels")):
        if setting in settings:
            parts.append(f"{settings[setting]} {unit}")
    side = settings["network.resolution"]
    size = f"{side} \N{MULTIPLICATION SIGN} {side} pixels" if settings.get("sam2.square") else f"{side}p"
    return f"{', '.join(parts)}, at {size}"


def seeds(cell: CellResult) -> str:
    runs = cell.distinct_runs
    if "masks" in cell.settings and len(runs) > 1:
        return f"{len(runs)} seeds, each a folder of masks"
    if not cell.trainings:
        is_outside = "masks" in cell.settings or "infer_command" in cell.settings
        return "one, whose training is unknown here" if is_outside else "one, as nothing is trained here"
    if runs[0].seed is None:
        return "one, as its command takes no seed"
    numbers = ", ".join(str(run.seed) for run in runs)
    return f"one seed ({numbers})" if len(runs) == 1 else f"{len(runs)} seeds ({numbers})"
