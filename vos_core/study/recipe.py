"""The settings of one cell, but for those that its components declare. config.yaml gives those that have no default."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveInt,
    create_model,
    model_validator,
)

from vos_core.component import Choice
from vos_core.kinds import KINDS
from vos_core.study.scalars import as_number

Cues = Literal["M", "M+I", "M+I+Ref"]
Channels = Annotated[int, Field(gt=0, multiple_of=8)]
Count = Annotated[PositiveInt, BeforeValidator(as_number)]  # 1.5e5 too
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
ComponentSettings = dict[str, Any]  # checked against what the component declares

METHODS = KINDS["method"].built_in
STAGE_ORDER = ("pretrain", "train", "extra", "bptt", "finetune")
LATER_STAGES = ("pretrain", "bptt", "finetune")  # each has a section, which may override train's `Learning`
PER_METHOD = (
    "train.mask_noise",
    *(f"{stage}.{name}" for stage in ("train", *LATER_STAGES) for name in ("rate", "backbone_rate")),
)
WHOLE_VALUES = (*PER_METHOD, "train.data")  # mappings that count as one setting


class Section(BaseModel):
    """A new setting's default is what was done before it existed: older study files and results then still hold."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        use_attribute_docstrings=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
    )


class Network(Section):
    backbone: Choice
    """Any timm model with feature maps, with its weights' tag; or your own as `module:Class`."""
    stages: int = Field(ge=2, le=4)
    """How many of the backbone's stages are used; the fourth is dilated."""
    width: Channels
    """Channels of the ASPP, the decoder and the heads."""
    skip_width: Channels
    """Channels that the decoder keeps of the stride-4 features."""
    aspp_rates: list[PositiveInt]
    """Dilations of the ASPP's 3x3 branches."""
    resolution: int = Field(ge=32, le=2160, multiple_of=16)
    """The short side, in pixels, at which the network works. Masks are written and scored at the frames' own size."""
    head_start: bool
    """Match on pretrained features and add each method's mask evidence to its logit, so that it tracks at step 0."""


class TrainingData(Section):
    weight: NonNegative = 1
    """How often each of its annotated frames is drawn, relative to other data sets'; 0 leaves it out."""
    max_gap: PositiveInt = 3
    """Most labelled frames between a previous and a current frame."""
    held_out: NonNegativeInt = 0
    """Videos kept out of training, on which J and F are watched."""


class Learning(Section):
    """What each stage may have its own of."""

    batch: PositiveInt
    """Samples per step, over all devices."""
    crop: int = Field(ge=32, multiple_of=16)
    """Side of a training crop, at the working resolution."""
    frames: int = Field(default=3, ge=3, le=64)
    """Frames in a clip."""
    objects: int = Field(default=1, ge=1, le=16)
    """Most objects that are followed in a clip."""
    paste: float = Field(default=0.0, ge=0, le=1)
    """Share of the clips that are mixed with another: one's object is pasted over the other's frames."""
    augmentation: Choice | list[Choice] = "none"
    """One augmentation or a list of them, applied after the crop."""
    loss: Choice = "cross_entropy"
    """The loss."""
    dice: NonNegative
    """Weight of a soft Dice loss that is added to it."""
    optimizer: Choice = "adam"
    """The optimiser."""
    rate: Positive | dict[str, Positive]
    """The highest learning rate: one number, or one per method."""
    backbone_rate: NonNegative | dict[str, NonNegative]
    """The backbone's rate as a share of that; 0 freezes it. One number, or one per method."""
    schedule: Choice = "poly"
    """How the rate changes over the stage."""
    clip_gradients: NonNegative = 0.0
    """The largest norm of a step's gradient; 0 does not clip."""
    ema: float = Field(default=0.0, ge=0, lt=1)
    """Decay of a moving average of the weights, which is then what the stage stores; 0 stores the last weights."""


class Train(Learning):
    data: dict[str, TrainingData]
    """The data sets whose train split is used."""
    steps: Count | None
    """Length of the off-line stage. Give this or `epochs`, and set the other to null."""
    epochs: Positive | None
    """Length in epochs; one is as many samples as there are annotated frames."""
    poly_power: NonNegative
    """Power of the poly schedule."""
    gap_curriculum: list[Positive] = Field(default=[1.0], min_length=1)
    """Factors on each data set's `max_gap`, which take equal shares of a stage in turn."""
    kept_frames: NonNegativeInt = 2
    """In clips of more than three frames, the most frames in between that stay in memory."""
    distort_masks: bool
    """MaskTrack only: the previous mask is a distorted current one, as in the original."""
    mask_noise: NonNegative | dict[str, NonNegative] = 0.0
    """Strength of the blobs and holes put into the previous mask, off-line and in pretraining. Also per method."""

    @model_validator(mode="after")
    def _has_one_length(self) -> Self:
        if (self.steps is None) == (self.epochs is None):
            raise ValueError("give either steps or epochs, and set the other to null")
        return self


if TYPE_CHECKING:
    Overrides = Section
else:  # each of Learning's settings, left to train's unless it is given
    Overrides = create_model(
        "Overrides",
        __base__=Section,
        **{name: (field.rebuild_annotation() | None, None) for name, field in Learning.model_fields.items()},
    )


class Pretrain(Overrides):
    share: Positive
    """Steps as a share of the off-line stage's."""


class Bptt(Overrides):
    share: Positive
    """Steps as a share of the off-line stage's."""
    reference: Literal["first", "distant"] = "first"
    """The reference is the clip's first frame, or one more frame from anywhere in the video."""


class Finetune(Overrides):
    per: Literal["dataset", "video"]
    """One model for the evaluated split, or one for each of its videos."""
    samples_per_object: Count
    """Length of per-dataset fine-tuning."""
    samples_per_video: Count
    """Length of per-video fine-tuning."""
    rate: Positive | dict[str, Positive]
    """The learning rate: one number, or one per method."""
    schedule: Choice = "constant"
    """Unlike the other stages', it is not train's by default."""
    bend: bool = False
    """Also turn, shear, flip and bend the first frame, besides shifting and scaling it."""
    mask_noise: NonNegative = 0.0
    """As `train.mask_noise`, but one number for all methods."""


class Infer(Section):
    feedback: Literal["soft", "hard"]
    """Feed back probabilities, or the one-hot label."""
    background: Choice
    """The rule for the background's score."""
    normalisation: Choice
    """How soft feedback is normalised."""
    memory_every: NonNegativeInt
    """For a method that reads kept frames, as STM does: also keep every n-th frame in memory; 0 keeps none."""
    memory_cap: PositiveInt
    """Most frames that `memory_every` keeps; the oldest leaves first."""


class Defaults(Section):
    """What a study sets for all its cells."""

    network: Network
    backbone_weights: Literal["imagenet", "random"] | Path
    """`imagenet` for its published weights, a local .safetensors file of that timm model, or `random`."""
    masktrack: ComponentSettings = {}
    feelvos: ComponentSettings = {}
    stm: ComponentSettings = {}
    sam2: ComponentSettings = {}
    train: Train
    pretrain: Pretrain
    bptt: Bptt
    finetune: Finetune
    infer: Infer
    evaluate_on: str
    """The data set that is fine-tuned on, segmented and scored."""


class Recipe(Defaults):
    """Everything about one cell."""

    method: str
    """`masktrack`, `feelvos`, `stm`, `sam2`, or your own as `module:Class`."""
    cues: Cues
    """Previous mask (M), previous image (I), first image and mask (Ref)."""
    options: ComponentSettings = {}
    """The settings of your own method."""
    stages: list[Literal["pretrain", "train", "extra", "bptt", "finetune"]] = ["train"]
    """The training stages, in this order. `extra` is more off-line training, as long as `bptt`."""
    init: Path | None = None
    """A weights file to start from, in place of the backbone's pretrained ones."""
    split: Literal["val", "test-dev", "holdout"] = "val"
    """The evaluated split. `holdout` is for tuning: some train videos, which the cell is then not trained on."""

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        if self.stages != [stage for stage in STAGE_ORDER if stage in self.stages]:
            raise ValueError(f"stages run once each, in the order {', '.join(STAGE_ORDER)}")
        if self.infer.feedback == "hard" and self.infer.normalisation not in ("none", {"name": "none"}):
            raise ValueError("hard feedback is never normalised; set infer.normalisation to none")
        return self
