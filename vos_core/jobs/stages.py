"""The stages: the function that runs each, and the code that it is keyed by."""

from dataclasses import dataclass

VIDEO = "vos_core.data.video:Video"  # it decodes frames and masks
LAYOUTS = "vos_core.data.layouts:open_split"  # it finds them; what it found is in the data's key, or is a recorded read


@dataclass(frozen=True)
class Stage:
    function: str
    handed: tuple[str, ...] = (VIDEO,)  # what it gets through its Context, and so uses without naming it
    on_device: bool = False
    spans_devices: bool = False
    keeps_prose: bool = False  # its sentences are part of its result
    only_fetches: bool = False  # it is keyed by what it fetches and by its components, and not by its function


STAGES = {
    "generate": Stage("vos_core.jobs.prepare.generate:run", ()),
    "download": Stage("vos_core.jobs.prepare.download:run", only_fetches=True),
    "check": Stage("vos_core.jobs.prepare.check:run", (VIDEO, LAYOUTS), keeps_prose=True),
    "backbone": Stage("vos_core.models.imagenet:run", only_fetches=True),
    "pack": Stage("vos_core.jobs.prepare.pack:run"),
    "pretrain": Stage("vos_core.training.pretrain:run", on_device=True, spans_devices=True),
    "train": Stage("vos_core.training.offline:run", on_device=True, spans_devices=True),
    "extra": Stage("vos_core.training.offline:run", on_device=True, spans_devices=True),
    "bptt": Stage("vos_core.training.bptt:run", on_device=True, spans_devices=True),
    "finetune": Stage("vos_core.training.finetune:per_dataset", on_device=True),
    "finetune_video": Stage("vos_core.training.finetune:per_video", on_device=True),
    "command_train": Stage("vos_core.jobs.commands.stages:train"),  # these two lease GPUs without importing torch
    "command_infer": Stage("vos_core.jobs.commands.stages:infer"),
    "infer": Stage("vos_core.propagation.inference:run", on_device=True),
    "track": Stage("vos_core.propagation.outside:run", on_device=True),
    "score": Stage("vos_core.scoring.stage:run", keeps_prose=True),
    "cost": Stage("vos_core.propagation.cost:of_method", on_device=True),
    "cost_of_tracker": Stage("vos_core.propagation.cost:of_tracker", on_device=True),
}

COST_STAGES = {"infer": "cost", "track": "cost_of_tracker"}  # by the stage that each measures
PRODUCERS = ("generate", "download")  # of data sets

# Bookkeeping: modules and definitions that jobs name, but that cannot change a result. Nothing is followed into them.
UNKEYED = frozenset(
    f"vos_core.{path}"
    for path in (
        "digests",
        "errors.InputError",
        "files",
        "jobs.commands.process",  # starts, logs and stops a command
        "jobs.commands.workplace",  # copies files that are keyed by their content
        "jobs.context",  # where a job's settings, parents and data lie
        "jobs.gpu_leases",
        "jobs.job",  # the names of its files
        "jobs.weights_file",  # a header and a checksum
        "kinds",  # the classes that it names are keyed where a job uses them
        "models.hardware",
        "runtime.devices",  # the precision that it picks is a setting
        "training.checkpoints",
        "training.monitor",
    )
)
