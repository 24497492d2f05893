"""The settings of a study: its data, its matrix, how it is computed, and the defaults of its cells."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeInt,
    PositiveInt,
    field_validator,
    model_validator,
)

from vos_core.data.source import Source
from vos_core.study.matrix import Matrix, Name
from vos_core.study.recipe import Defaults, NonNegative, Section

BUILT_IN_DATA = ("davis", "youtube_vos", "stills")
Side = Annotated[int, Field(ge=32, le=2160)]


def _without_repeats(seeds: list[int]) -> list[int]:
    if len(set(seeds)) < len(seeds):
        raise ValueError("a seed is listed twice, and would count as two runs")
    return seeds


Seeds = Annotated[
    list[NonNegativeInt],
    Field(min_length=1),
    BeforeValidator(lambda seeds: [seeds] if isinstance(seeds, str | int) else seeds),
    AfterValidator(_without_repeats),
]


class CellSeeds(Section):
    seeds: Seeds


class CellTuning(Section):
    tuned_by: Annotated[list[Name], BeforeValidator(lambda names: names if isinstance(names, list) else [names])]


class Generated(Section):
    seed: NonNegativeInt
    """Seed of the generated data, apart from the training seeds."""
    height: Side
    """Frame height."""
    width: Side
    """Frame width."""
    frames: int = Field(ge=3)
    """Frames per video."""
    train: PositiveInt
    """Train videos."""
    val: PositiveInt
    """Val videos."""
    test_dev: PositiveInt
    """Test-dev videos; unlike the real ones, they have ground truth."""
    stills: PositiveInt
    """Still images."""


class Task(Section):
    """A generated data set that only one thing can solve. Its sizes are those of `generated`."""

    task: Literal["camouflage", "occlusion", "cuts", "rims"]
    """It needs the previous image, the reference, training on one's own errors, or fine-tuning."""
    sham: bool = False
    """The same scenes, in which that thing has nothing true to tell."""


def _source_or_task(given: object) -> Source | Task:
    """Chosen here, so that a fault is reported for one of them and not for both."""
    is_task = isinstance(given, Task) or (isinstance(given, dict) and "task" in given)
    return Task.model_validate(given) if is_task else Source.model_validate(given)


class Archive(Section):
    url: str
    """A zip that unpacks to DAVIS/."""
    sha256: str | None
    """Its checksum, or null where none is known."""
    videos: PositiveInt
    """Evaluated videos in it: per-video fine-tuning is split into this many jobs."""


class Downloads(Section):
    train_val: Archive
    test_dev: Archive


class Compute(Section):
    """None of these changes a result beyond rounding, so none is in a key."""

    threads: PositiveInt | None
    """CPU threads of a training or inference job; null is a quarter of the machine's, from 1 to 8."""
    devices: PositiveInt
    """GPUs (or, without any, processes) that one pretraining, off-line or BPTT job spans."""
    jobs_per_gpu: PositiveInt = 1
    """Jobs that share one GPU on a local machine. A small network leaves most of it idle."""
    micro_batch: PositiveInt | None
    """Samples that one device takes at once; gradients accumulate up to the batch. Null takes its whole share."""
    chunk: PositiveInt
    """Objects that go through the network at once in inference."""
    checkpoint_seconds: NonNegative
    """Time between checkpoints."""
    watches: NonNegativeInt
    """How often per training the held-out train videos are scored."""
    store_gb: NonNegative
    """A training set is decoded once if it fits this; otherwise it is streamed."""
    cuda_graphs: bool = False
    """On a GPU, replay a frame's calls and a training step as CUDA graphs, with its tricks. Run the GPU tests first."""
    compile: bool = False
    """On a GPU, train through `torch.compile`, which needs a C compiler. Run the GPU tests first."""


class Timing(Section):
    """What cost columns are measured on."""

    videos: PositiveInt = 4
    """Videos of the evaluated split, evenly spaced."""
    frames: int = Field(default=70, ge=2)
    """Most frames of each."""


class Study(Defaults):
    name: Name
    """Results go to `<results>/<name>/`."""
    results: Path
    """The folder for all studies' results."""
    seeds: Seeds
    """Every cell runs once per seed, unless it has `seeds` of its own."""
    tables: Literal["all"] | list[Name]
    """The tables to build, such as [1, 3]."""
    test_dev: bool
    """False leaves out the cells that are evaluated on test-dev."""
    davis: Literal["generated", "download"] | Path | Source
    """`generated`, `download`, or a copy of DAVIS 2017."""
    youtube_vos: Literal["none"] | Path | Source
    """A copy of YouTube-VOS, or `none`."""
    stills: Literal["generated", "none"] | Path | Source
    """Image and mask folders for pretraining; with `none` it uses single training frames."""
    datasets: dict[Name, Annotated[Source | Task, BeforeValidator(_source_or_task)]]
    """Your own data sets, or the tasks of positive controls, by name."""
    tuning_share: float = Field(default=0.2, gt=0, lt=1)
    """The share of a data set's train videos on which cells with `split: holdout` are scored."""
    timing: Timing = Timing()
    generated: Generated
    downloads: Downloads
    """The DAVIS archives `train_val` and `test_dev`: each one's `url`, `sha256` and number of evaluated `videos`."""
    precision: Literal["auto", "bf16", "fp32"]
    """`auto` is bf16 where the hardware has it, and fp32 for jobs submitted to a cluster; a results folder keeps it."""
    tuned: bool
    """False is the plain baseline: fp32, eager, default memory layout, direct convs, warps in the loader."""
    compute: Compute
    matrix: Matrix
    """Cells, tables and claims, merged over workflow/matrix.yaml."""

    @field_validator("tables", mode="before")
    @classmethod
    def _one_is_a_list(cls, value: object) -> object:
        return [value] if isinstance(value, str | int) and value != "all" else value

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        if taken := [name for name in BUILT_IN_DATA if name in self.datasets]:
            raise ValueError(f"datasets.{taken[0]}: that name is built in; set the top-level '{taken[0]}' instead")
        if not self.tuned and self.precision == "bf16":
            raise ValueError("the plain baseline (tuned: false) is fp32; set precision to fp32 or auto")
        return self
