"""What we decided where the paper is silent, beyond the values of settings. docs/method.md has it in full."""

from collections.abc import Iterator, Sequence
from typing import Any

from vos_core.reporting.runs import TRAINING_STAGES, CellResult
from vos_core.reporting.tables.settings import method_family

ONE_OBJECT = "a training sample is one object in three frames"
SHORT_BPTT = "BPTT unrolls three frames of one object, without merging"


def decisions(cells: Sequence[CellResult]) -> list[str]:
    """Those that concern any of these cells, and are true of all that they concern."""
    found = [text for of_part in (_of_model, _of_training) for cell in cells for text in of_part(cell)]
    untrue = {text for cell in cells for text in _overruled(cell)}
    return [text for text in dict.fromkeys(found) if text not in untrue]


def _of_model(cell: CellResult) -> Iterator[str]:
    settings, family = cell.settings, method_family(cell)
    if settings.get("backbone_weights") == "imagenet":
        yield '"from scratch" still starts from a pretrained backbone'
    if "network.aspp_rates" in settings:  # so it has our encoder
        yield "any batch norm in the backbone is frozen, and new layers use group norm"
    if family == "masktrack" or settings.get("stm.memory_encoder") == "full":
        yield "the weights of added input channels start near zero"
    if family == "feelvos":
        yield "FEELVOS segments each object separately, and also sees the distances to all pixels outside that object"
    if family == "stm" and settings.get("infer.memory_every") == 0:
        yield "STM's baseline remembers no frame between the first and the previous one"


def _of_training(cell: CellResult) -> Iterator[str]:
    settings, stages = cell.settings, set(cell.stages)
    if stages & {"train", "extra", "bptt"}:
        yield '"randomly cropped" means a crop near a random pixel of the object, zoomed and flipped at random'
        yield ONE_OBJECT
        yield "the last checkpoint is evaluated"
    if settings.get("train.epochs"):
        yield "an epoch is one sample per annotated frame"
    if "pretrain" in stages:
        yield "pretraining warps one image into a clip, and pastes in another image's object"
    if "bptt" in stages:
        yield "BPTT continues from the off-line weights"
        yield SHORT_BPTT
        if (settings["method"], settings["cues"]) == ("masktrack", "M"):
            yield 'the plain "MSK" of their Tables 2 and 4 is MaskTrack with the previous mask alone, after BPTT'
    if "finetune" in stages:
        yield "fine-tuning warps the given frame separately for each frame of a sample"
    if settings.get("finetune.per") == "video":
        yield 'the "60000 samples" of per-video fine-tuning are for each video'


def _overruled(cell: CellResult) -> Iterator[str]:
    """By its settings, which the labels or another note then give."""
    run = cell.runs[0]

    def jobs_of(*stages: str) -> list[dict[str, Any]]:
        return [run.reader.job(name).settings for name in run.jobs_of(*stages)]

    def has_other_clips(job: dict[str, Any]) -> bool:
        usual = {"objects": 1, "frames": 3, "reference": "first"}  # a kept job may be older than these settings
        return any((job | job["train"]).get(name, value) != value for name, value in usual.items())

    if any(map(has_other_clips, jobs_of(*TRAINING_STAGES))):
        yield ONE_OBJECT
    if any(map(has_other_clips, jobs_of("bptt"))):
        yield SHORT_BPTT
