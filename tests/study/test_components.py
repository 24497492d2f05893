"""Declaring a setting once is all it takes for it to be validated, keyed, swept, labelled and documented."""

import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.micro import CHECKOUT, Folder
from vos_core.component import declared_settings, instantiate
from vos_core.errors import InputError
from vos_core.kinds import KINDS
from vos_core.planning.plan import load_plan
from vos_core.study.declarations import declaration_of
from vos_core.study.reference import describe_all, describe_named
from vos_core.study.sources import Sources

MINE = """
from pathlib import Path
from typing import Literal

import torch

from vos_core.component import Choice, Component, setting
from vos_core.models.stm import Stm
from vos_core.study.recipe import Positive
from vos_core.training.augmentations import Augmentation
from vos_core.training.losses import Loss

USUAL = 1 + 1


class Focal(Loss):
    gamma: Positive = setting(USUAL, "How hard.")
    mode: Literal["no", "007", "soft"] = setting("soft", "Which.")
    flag: bool = setting(False)
    file: Path | None = setting(None)
    sizes: tuple[int, int] = setting((1, 2))


class Harder(Focal):
    gamma = 5


class Needy(Loss):
    weight: float = setting(help="It has no default.")


class Opaque(Loss):
    kind: torch.dtype = setting(torch.float32)


class Blur(Augmentation):
    sigma: float = setting(1.0)


class Heir(Stm):
    extra: int = setting(1, "Its own.")
    late: int = setting(0, "Only inference reads it.", training=False)


class OldStyle(Stm):
    def __init__(self, network, cues, *, depth: int = 2, activation=torch.relu, **options):
        super().__init__(network, cues, **options)


class Stubborn(Stm):
    def __init__(self, network, cues):
        super().__init__(network, cues, key=3)


class Sly(Stm):
    def __init__(self, network, cues):
        super().__init__(network, cues)
        self.key = 3


class Separate(Stm):
    reads = "separate"


class Recurrent(Stm):
    def __init__(self, network, cues, sensory=16, **options):
        super().__init__(network, cues, sensory=sensory, **options)


class Deep(OldStyle):
    def __init__(self, network, cues, **options):
        super().__init__(network, cues, depth=5, **options)
"""
ODD = """
from __future__ import annotations

import queue
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar

import torch

from vos_core.component import Choice, setting
from vos_core.models.backbone import Backbone
from vos_core.models.memory_reads import MemoryRead
from vos_core.training.losses import Loss
from vos_core.training.schedules import Poly

if TYPE_CHECKING:
    from torch import Tensor


class Learned(MemoryRead):
    sharpness: float = setting(1.0)
    last: Tensor | None = None

    def __init__(self, **settings):
        super().__init__(**settings)
        self.sharpness = torch.nn.Parameter(torch.tensor(self.sharpness))

    def affinity(self, query, keys):
        return self.sharpness * query @ keys.mT


class Linear(Poly):
    power = 1


class Named(Backbone):
    name: str = setting("resnet18")


class Late(Loss):
    gamma: float = setting(2, training=False)


class Unset(Loss):
    gamma: float = setting(None)


class Limited(Loss):
    gamma: float = setting(2, min=0)


class Kindless(Loss):
    inner: Choice = setting("adam", kind="optimizer")


class Queued(Loss):
    waiting: queue.Queue = setting()


@dataclass
class Tracker:
    made: ClassVar[int]
    radius: int = 3
    seen: list = field(default_factory=list)
"""
RECENT = """
lazy from pathlib import Path
from typing import TYPE_CHECKING, Literal

lazy from vos_core.component import Component, setting

if TYPE_CHECKING:
    from torch import Tensor

type Mode = Literal["no", "soft"]
type Tree = int | list[Tree]


class Recent[T](Component):
    mode: Mode = setting("soft")
    file: Path | None = setting(None)
    sizes: Sizes = setting((1, 2))
    last: Tensor | None = None

    def __init__(self, start: Tensor | None = None):
        super().__init__()


class Nested(Component):
    tree: Tree = setting(1)


Sizes = tuple[int, int]
"""


@pytest.fixture
def plan(tmp_path):
    """Of cells in YAML, each on the base stm-ref."""
    Folder(tmp_path)
    (tmp_path / "mine.py").write_text(MINE)
    (tmp_path / "odd.py").write_text(ODD)

    def plan(*cells, study="", table=""):
        lines = ", ".join(f"c{i}: {{base: stm-ref, {cell}}}" for i, cell in enumerate(cells))
        tables = f"tables: {{t: {{title: T, {table}}}}}" if table else ""
        (tmp_path / "more.yaml").write_text(f"{study}\nmatrix: {{cells: {{{lines}}}, {tables}}}")
        files = [tmp_path / "micro.yaml", tmp_path / "more.yaml"]
        return load_plan(tmp_path, files, ["tables=[t]" if table else "tables=[]"])

    return plan


def job(plan, cell, stage):
    return next(plan.graph.jobs[name] for name in plan.jobs_of(cell) if name.startswith(f"{stage}/"))


def differing_stages(plan):
    return [name.partition("/")[0] for name in plan.jobs_of("c1") if name not in plan.jobs_of("c0")]


@pytest.mark.parametrize("path", [path for kind in KINDS.values() for path in kind.built_in.values()])
def test_the_source_declares_what_the_class_does(path):
    component, declaration = pkgutil.resolve_name(path), declaration_of(path, Sources(CHECKOUT))
    assert declaration.is_whole and not declaration.takes_any_keyword
    assert {name: each.type for name, each in declaration.settings.items()}.keys() == declared_settings(
        component
    ).keys()
    for name, declared in declaration.settings.items():
        assert declared.setting == getattr(component, name) and declared.setting.help


def test_the_components_page_is_what_the_declarations_say():
    page = (CHECKOUT / "docs/components.md").read_text()
    assert page == describe_all(Sources(CHECKOUT)) + "\n", "run: vos components > docs/components.md"


def test_a_users_component_is_documented_too(plan, tmp_path):
    text = describe_named(["mine:Harder", "mine:Heir"], Sources(tmp_path))
    assert "| `gamma` | `5` | How hard. |" in text and "Only inference reads it. Changing it retrains nothing." in text


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("stm: {topk: 3}", "stm.topk: no such setting. Did you mean 'top_k'?"),
        ("stm: {top_k: -1}", "stm.top_k: Input should be greater than or equal to 0 (got '-1')"),
        ("stm: {affinity: l3}", "stm.affinity: there is no memory read 'l3'."),
        ("stm: {affinity: {name: l2, sharp: 1}}", "stm.affinity.sharp: no such setting. Those of l2 are: none."),
        ("train: {loss: focal}", "Use cross_entropy, bootstrapped_ce, dice, or your own as module:Class."),
        ("train: {loss: {name: 'mine:Focal', gama: 1}}", "train.loss.gama: no such setting. Did you mean 'gamma'?"),
        ("train: {loss: {name: 'mine:Focal', gamma: 0}}", "train.loss.gamma: Input should be greater than 0"),
        ("train: {loss: {gamma: 1}}", "train.loss.gamma: no such setting."),
        ("train: {loss: 'mine:Needy'}", "train.loss.weight: it has no default"),
        ("train: {loss: 'mine:Opaque'}", "mine.py, line 33: planning reads the setting kind without importing"),
        ("train: {loss: 'mine:Blur'}", "mine:Blur is no loss. Derive it from vos_core.training.losses.Loss."),
        ("train: {loss: 'mine:Absent'}", "mine.py has no 'Absent'"),
        ("train: {loss: 'absent:Focal'}", "No module 'absent'"),
        ("train: {augmentation: [color_jitter, {sigma: 1}]}", "give a name, or a mapping with a name"),
        ("train: {schedule: cosine, poly_power: 2}", "never read train.poly_power"),
        ("train: {kept_frames: 1}", "never read train.kept_frames"),
        ("bptt: {loss: dice}", "never read bptt.loss"),
        ("stages: [finetune], finetune: {loss: dice}, train: {loss: dice}", "never read train.loss"),
        ("stages: [train, bptt], cues: M+I, bptt: {reference: distant}", "never read bptt.reference"),
        ("options: {top_k: 3}", "never read options.top_k"),
        ("network: {backbone: {name: resnet18, depth: 2}}", "network.backbone.depth: no such setting"),
        ("method: 'mine:Heir', options: {etxra: 2}", "options.etxra: no such setting. Did you mean 'extra'?"),
        ("method: 'mine:Heir', options: {key: 2}, stm: {key: 3}", "options.key overrides its stm.key"),
        ("method: 'mine:Heir', cues: M", "matches against the previous image"),
        ("method: 'mine:Separate'", "stm.reads is separate in mine:Separate, but joint in the study"),
        ("method: 'mine:Deep', options: {depth: 3}", "options.depth: no such setting"),
        ("network: {backbone: 'odd:Named'}", "has a setting called `name`"),
        ("train: {loss: {name: 'odd:Late', gamma: 3}}", "its gamma cannot have training=False"),
        ("train: {loss: 'odd:Unset'}", "the setting gamma does not allow its own default, None"),
        ("train: {loss: 'odd:Limited'}", "the setting gamma has min="),
        ("train: {loss: 'odd:Kindless'}", "has the kind 'optimizer'"),
        ("train: {loss: 'odd:Queued'}", "Use plain types and values"),
        ("method: 'mine:OldStyle', options: {dept: 2}", "Did you mean 'depth'?"),
        ("method: 'mine:OldStyle', options: {depth: many}", "options.depth: Input should be a valid integer"),
    ],
)
def test_a_misspelt_or_unread_setting_is_refused_in_one_line(plan, cell, message):
    with pytest.raises(InputError, match=f"^cell c0: .*{re.escape(message)}.*$"):
        plan(cell)


@pytest.mark.parametrize("study", ["stm: {topk: 3}", "train: {optimizer: {name: adamw, decay: 1}}", "bptt: {loss: x}"])
def test_a_fault_in_the_studys_defaults_is_one_line_for_all_cells(plan, study):
    with pytest.raises(InputError) as raised:
        plan("", "", study=study)
    assert len(raised.value.faults) == 1 and not str(raised.value).startswith("cell")


def test_values_reach_a_component_in_the_declared_types(plan, tmp_path, monkeypatch):
    given = "{name: 'mine:Harder', mode: 007, flag: NO, file: a.txt, sizes: [3, '4']}"
    (component,) = job(plan(f"train: {{loss: {given}}}"), "c0", "train").plug_ins
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "mine", raising=False)
    loss = instantiate(component["class"], component["settings"])
    assert (loss.gamma, loss.mode, loss.flag, loss.file.name, loss.sizes) == (5, "007", False, "a.txt", (3, 4))


@pytest.mark.parametrize(
    ("study", "cell", "expected"),
    [
        ("{name: adamw, weight_decay: 0.5}", "{eps: 1}", {"name": "adamw", "weight_decay": 0.5, "eps": 1}),
        ("{name: adamw, weight_decay: 0.5}", "adamw", {"name": "adamw", "weight_decay": 0.5}),
        ("{name: adamw, eps: 0.5}", "sgd", {"name": "sgd", "weight_decay": 0}),
        ("adamw", "{weight_decay: 0.5}", {"name": "adamw", "weight_decay": 0.5}),
        ("{weight_decay: 0.5}", "{eps: 1}", {"name": "adam", "weight_decay": 0.5, "eps": 1}),
    ],
)
@pytest.mark.parametrize("stage", ["train", "bptt"])
def test_settings_change_the_chosen_component_and_another_name_chooses_anew(plan, stage, study, cell, expected):
    made = plan(f"stages: [train, bptt], {stage}: {{optimizer: {cell}}}", study=f"train: {{optimizer: {study}}}")
    assert job(made, "c0", stage).settings["train"]["optimizer"].items() >= expected.items()


ALL = "stages: [pretrain, train, bptt, finetune]"


@pytest.mark.parametrize(
    ("change", "first"),
    [
        ("stm: {top_k: 20}", "infer"),
        ("infer: {background: prod}", "infer"),
        ("finetune: {loss: dice}", "finetune"),
        ("finetune: {schedule: {warmup: 0.5}}", "finetune"),
        ("bptt: {rate: 1e-6}", "bptt"),
        ("bptt: {frames: 4}", "bptt"),
        ("bptt: {reference: distant}", "bptt"),
        ("train: {gap_curriculum: [1, 2]}", "train"),
        ("pretrain: {augmentation: color_jitter}", "pretrain"),
        ("stm: {affinity: l2}", "pretrain"),
        ("train: {loss: cross_entropy, schedule: {power: 0.9}}, stm: {top_k: 0}, bptt: {rate: 3e-3}", None),
    ],
)
def test_a_setting_reruns_from_the_first_stage_that_reads_it(plan, change, first):
    stages = ["pretrain", "train", "bptt", "finetune", "infer", "score"]
    assert differing_stages(plan(ALL, f"{ALL}, {change}")) == (stages[stages.index(first) :] if first else [])


def test_each_stage_has_its_own_or_trains(plan):
    own = "train: {loss: dice, frames: 4}, bptt: {rate: 0.25, schedule: cosine, loss: bootstrapped_ce}"
    made = plan(f"stages: [train, extra, bptt, finetune], {own}, finetune: {{frames: 3, rate: 0.5}}")
    found = {
        stage: (train["rate"], train["schedule"]["name"], str(train["loss"]).count("dice"), train["frames"])
        for stage in ("train", "extra", "bptt", "finetune")
        for train in [job(made, "c0", stage).settings["train"]]
    }
    assert found == {
        "train": (3e-3, "poly", 1, 4),
        "extra": (0.25, "cosine", 0, 4),
        "bptt": (0.25, "cosine", 0, 4),
        "finetune": (0.5, "constant", 1, 3),
    }


@pytest.mark.parametrize("method", ["mine:Heir", "mine:OldStyle"])
def test_a_subclass_of_stm_runs_like_its_baseline(plan, method):
    study = "stm: {reads: separate, top_k: 7}\ntrain: {rate: {stm: 0.5, others: 0.1}}"
    made = plan("", f"method: '{method}'", study=study)
    for stage in ("train", "infer"):
        baseline, own = (job(made, cell, stage).settings for cell in ("c0", "c1"))
        assert own["model"]["options"].items() > baseline["model"]["options"].items()
        assert own.get("train") == baseline.get("train")
    assert made.cell("c1")[0].settings["stm.top_k"] == 7


def test_an_inherited_setting_in_options_is_that_setting(plan):
    made = plan("method: 'mine:Heir', stm: {key: 16}", "method: 'mine:Heir', options: {key: 16}")
    assert differing_stages(made) == [] and made.cell("c0")[0].settings == made.cell("c1")[0].settings


def test_a_users_inference_only_setting_retrains_nothing(plan):
    heir = "method: 'mine:Heir'"
    assert differing_stages(plan(heir, f"{heir}, options: {{late: 3}}")) == ["infer", "score"]
    assert differing_stages(plan(heir, f"{heir}, options: {{extra: 3}}")) == ["train", "infer", "score"]


@pytest.mark.parametrize("method", ["mine:Stubborn", "mine:Sly"])
def test_code_that_overrides_a_studys_setting_is_refused(plan, method, tmp_path, monkeypatch):
    from vos_core.models import weights

    model = job(plan(f"method: '{method}'"), "c0", "train").settings["model"]
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "mine", raising=False)
    with pytest.raises(InputError, match="sets key to 3 in its code, but the study says 8"):
        weights.build(model)


def test_a_subclasss_new_default_reaches_its_job(plan):
    made = plan(
        "method: 'mine:Recurrent', train: {schedule: 'odd:Linear'}",
        "method: 'mine:Separate', stm: {reads: joint}",
        "method: 'mine:Deep'",
    )
    recurrent, separate, deep = (job(made, cell, "train").settings for cell in ("c0", "c1", "c2"))
    assert (recurrent["model"]["options"]["sensory"], recurrent["train"]["schedule"]["power"]) == (16, 1)
    assert separate["model"]["options"]["reads"] == "joint" and "depth" not in deep["model"]["options"]


def test_a_parameter_may_take_the_name_of_the_setting_that_it_starts_from(plan, tmp_path, monkeypatch):
    from vos_core.models import weights

    model = job(plan("stm: {affinity: {name: 'odd:Learned', sharpness: 3}}"), "c0", "train").settings["model"]
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "odd", raising=False)
    read = weights.build(model).memory_read
    assert read.sharpness is dict(read.named_parameters())["sharpness"] and read.sharpness == 3


def test_settings_may_use_lazy_imports_type_statements_and_deferred_annotations(tmp_path, monkeypatch):
    (tmp_path / "recent.py").write_text(RECENT)
    declared = declaration_of("recent:Recent", Sources(tmp_path)).settings
    monkeypatch.syspath_prepend(tmp_path)
    given = {"mode": "no", "file": "a.txt", "sizes": [3, "4"]}
    made = instantiate("recent:Recent", given)
    for name, expected in {"mode": "no", "file": Path("a.txt"), "sizes": (3, 4)}.items():
        assert declared[name].adapter.validate_python(given[name]) == getattr(made, name) == expected
    with pytest.raises(InputError, match="cannot know Tree"):
        declaration_of("recent:Nested", Sources(tmp_path))


def test_a_dataclasss_fields_are_its_settings(plan, tmp_path):
    declaration = declaration_of("odd:Tracker", Sources(tmp_path))
    assert list(declaration.settings) == ["radius", "seen"] and not declaration.takes_any_keyword


def test_a_package_may_import_all_of_its_own_module(tmp_path):
    (tmp_path / "lab").mkdir()
    (tmp_path / "lab/__init__.py").write_text("from .parts import *")
    (tmp_path / "lab/parts.py").write_text(MINE)
    assert declaration_of("lab:Harder", Sources(tmp_path)).settings["gamma"].setting.default == 5


def test_a_grid_may_give_a_components_setting_before_its_name(plan):
    made = plan("train: {loss: 'mine:Focal'}, grid: {train.loss.gamma: [7], train.loss.name: ['mine:Harder']}")
    assert made.cell("c0-7-Harder")[0].settings["train.loss.gamma"] == 7


def test_several_augmentations_each_have_their_settings(plan):
    made = plan("train: {augmentation: [{name: 'mine:Blur', sigma: 2}, color_jitter]}")
    settings = made.cell("c0")[0].settings
    assert (settings["train.augmentation"], settings["train.augmentation.1.sigma"]) == (
        ["mine:Blur", "color_jitter"],
        2,
    )
    assert [each["name"] for each in job(made, "c0", "train").settings["train"]["augmentation"]] == settings[
        "train.augmentation"
    ]


@pytest.mark.parametrize(
    ("cell", "setting", "values", "labels"),
    [
        ("method: 'mine:Heir'", "options.late", "[1, 2]", ["1", "2"]),
        ("train: {loss: 'mine:Focal'}", "train.loss.gamma", "[1, 2]", ["1", "2"]),
        ("cues: M+I", "train.loss.name", "[dice, 'mine:Focal']", ["dice", "Focal"]),
        ("cues: M+I", "train.loss", "[dice, {name: 'mine:Focal', gamma: 3}]", ["dice", "Focal (gamma 3)"]),
        ("train: {augmentation: [color_jitter, 'mine:Blur']}", "train.augmentation.2.sigma", "[1, 2]", ["1", "2"]),
        ("train: {augmentation: ['mine:Blur']}", "train.augmentation.sigma", "[1, 2]", ["1", "2"]),
        ("stages: [train, bptt]", "bptt.rate", "[null, 0.5]", ["None", "0.5"]),
    ],
)
def test_a_components_setting_is_swept_and_named_by_a_column(plan, cell, setting, values, labels):
    table = f"columns: {{X: [{setting}]}}, groups: [[{{cell: c0}}]]"
    made = plan(f"{cell}, grid: {{{setting}: {values}}}", table=table)
    assert [row.labels[0] for row in made.tables["t"].rows] == labels
    assert len({made.cell(row.cell)[0].score for row in made.tables["t"].rows}) == 2


@pytest.mark.parametrize(
    ("cell", "setting", "label", "message"),
    [
        ("train: {loss: {name: 'mine:Focal', gamma: 3}}", "train.loss.gamma", "2", "whose train.loss.gamma is 3"),
        ("train: {loss: 'mine:Focal'}", "train.loss.gamma", "2", "so the cell c0 must set that"),
        ("train: {loss: 'mine:Focal'}", "train.loss.gama", "x", "Did you mean 'train.loss.gamma'?"),
        ("train: {loss: 'mine:Focal'}", "train.loss", "Dice", "whose train.loss is mine:Focal"),
        ("train: {schedule: poly}", "train.schedule.power", "2", "whose train.schedule.power is 0.9"),
        ("method: masktrack", "stm.top_k", "20", "a table labels it with its stm.top_k"),
        ("stm: {affinity: dot}", "stm.affinity", "L2", "whose stm.affinity is dot"),
        ("stages: [train, bptt]", "bptt.rate", "1e-4", "whose bptt.rate is 0.003"),
    ],
)
def test_a_label_is_checked_against_a_components_setting(plan, cell, setting, label, message):
    with pytest.raises(InputError, match=re.escape(message)):
        plan(cell, table=f"columns: {{X: [{setting}]}}, groups: [[{{labels: [{label}], cell: c0}}]]")


def test_planning_users_components_imports_no_torch(plan, tmp_path):
    plan("method: 'mine:Heir', train: {loss: 'mine:Focal', augmentation: 'mine:Blur'}")
    script = "import sys, vos_core.cli.main as m; sys.modules['torch'] = None; m.main()"
    command = [sys.executable, "-c", script, "plan", "--no-probe", "--configfile", "micro.yaml", "more.yaml"]
    subprocess.run(command, cwd=tmp_path, check=True)


def test_table_9_changes_one_idea_a_row_and_retrains_only_for_those_that_training_sees(tmp_path):
    modern = CHECKOUT / "workflow/studies/modern.yaml"
    made = load_plan(CHECKOUT, [modern], [f"results={tmp_path}", "davis=generated", "precision=fp32"])
    rows = made.tables["9"].rows
    assert [row.versus for row in rows[1:]] == [row.cell for row in rows[:-1]]
    assert len({made.cell(row.cell)[0].score for row in rows}) == 10
    assert len({job(made, row.cell, "train").name for row in rows}) == 8
