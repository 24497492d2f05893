"""Which edits change which keys. test_traced_keys.py checks the same keys against what real jobs run."""

import ast
import subprocess
import sys
from textwrap import dedent

import pytest

from tests.edits import edit_package
from tests.micro import Folder, table_of
from vos_core.digests import digest
from vos_core.errors import InputError
from vos_core.jobs.code import Code
from vos_core.jobs.trick_scopes import TRICK_SCOPES
from vos_core.study.sources import Module
from vos_core.study.statements import statements_of
from vos_core.study.syntax import source_digest

CELLS = {
    "stm": {"method": "stm", "cues": "M+I+Ref", "stages": ["train", "bptt", "finetune"]},
    "feel": {"method": "feelvos", "cues": "M+I+Ref"},
}
STM = {"stm train", "stm bptt", "stm finetune", "stm infer", "stm score"}
FEEL = {"feel train", "feel infer", "feel score"}
SCORING = {"stm score", "feel score"}
INFERENCE = {"stm infer", "feel infer", *SCORING}
TRAINING = STM | FEEL
DATA = {"stm pack", "feel pack", "check", *TRAINING}


def changed(name):
    """Gives the function or class one more statement."""

    def edit(source):
        tree = ast.parse(source)
        next(node for node in tree.body if getattr(node, "name", "") == name).body += ast.parse("edited = 1").body
        return ast.unparse(tree)

    return edit


def reworded(source):
    """Gives every sentence one more word."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and node.value.count(" ") > 4:
            node.value += " Sorry."
    assert ast.dump(tree) != ast.dump(ast.parse(source))
    return ast.unparse(tree)


def appended(text):
    return lambda source: f"{source}\n{text}"


NEW_LOSS = "import cmath\nclass Focal(Loss):\n    gamma: float = setting(2.0, 'Focus.')\n"
PACKAGE_EDITS = {
    "reworded errors": (dict.fromkeys(["models.weights", "training.training_set", "models.stm"], reworded), set()),
    "a reworded error of a mask": ({"data.ids": reworded, "data.images": reworded}, {"check", *SCORING}),
    "a new layout": (
        {
            "data.source": lambda source: source.replace('"folders", "stills"]', '"folders", "stills", "mose"]'),
            "data.trees": changed("_usual"),
            "data.listing": changed("list_video"),
            "data.layouts": changed("survey_split"),
            "data.lists": changed("read_names"),
        },
        {"check"},
    ),
    "a new built-in loss": ({"training.losses": appended(NEW_LOSS), "kinds": appended("KINDS['x'] = None")}, set()),
    "an unused loss": ({"training.losses": changed("BootstrappedCrossEntropy")}, set()),
    "an unused optimiser": ({"training.optimizers": changed("Sgd")}, set()),
    "an unused memory read": ({"models.memory_reads": changed("L2")}, set()),
    "an unused method": ({"models.masktrack": changed("MaskTrack")}, set()),
    "an unused merging rule": ({"propagation.merging": changed("TrackedBackground")}, set()),
    "the checkpoints": ({"training.monitor": changed("Monitor")}, set()),
    "the checks": ({"data.check": changed("check_splits")}, {"check"}),
    "the scoring": ({"scoring.evaluate": changed("score_videos")}, SCORING),
    "the scores' wording": ({"scoring.scores": reworded}, SCORING),
    "a merging rule": ({"propagation.merging": changed("Background")}, INFERENCE),
    "the tracker": ({"propagation.tracker": changed("Tracker")}, INFERENCE),
    "BPTT": ({"training.bptt": changed("run")}, STM - {"stm train"}),
    "one method": ({"models.feelvos": changed("Feelvos")}, FEEL),
    "SAM's tricks": ({"runtime.sam2": changed("attend")}, set()),
    "STM's trick": ({"runtime.shared_affinity": changed("SharedAffinity")}, {"stm infer", "stm score"}),
    "FEELVOS's trick": ({"runtime.bf16_search": changed("Bf16Search")}, FEEL),
    "a trick for any decoder": ({"runtime.mix_first": changed("MixFirstDecoder")}, TRAINING),
    "the memory read": ({"models.memory_reads": changed("DotProduct")}, STM),
    "the loss": ({"training.losses": changed("CrossEntropy")}, TRAINING),
    "the optimiser": ({"training.optimizers": changed("Adam")}, TRAINING),
    "how settings reach a component": ({"component": changed("instantiate")}, TRAINING),
    "a switch of torch's": ({"models.layers": appended("torch.set_flush_denormal(True)")}, TRAINING),
    "the packing": ({"jobs.prepare.pack": changed("run")}, DATA - {"check"}),
    "how masks are decoded": ({"data.regions": changed("decode")}, DATA),
    "how frames are decoded": ({"data.images": changed("FrameReader")}, DATA),
}


def jobs_of(study):
    plan = study.plan()
    jobs = {f"{cell} {name.partition('/')[0]}": name for cell in CELLS for name in plan.jobs_of(cell)}
    return {role: name for role, name in jobs.items() if "check" not in role} | {"check": plan.preflight}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return Folder(tmp_path_factory.mktemp("study"), table_of(*CELLS), {"matrix": {"cells": CELLS}, "test_dev": False})


@pytest.mark.parametrize("name", PACKAGE_EDITS)
def test_what_an_edit_of_the_package_reruns(study, name):
    edits, expected = PACKAGE_EDITS[name]
    before = jobs_of(study)
    with edit_package(edits):
        after = jobs_of(study)
    assert {job for job in before if before[job] != after[job]} == expected


@pytest.mark.parametrize("trick", TRICK_SCOPES)
def test_a_trick_is_in_the_key_of_a_job_that_may_build_what_it_suits_and_of_any_users_job(tmp_path, trick):
    (tmp_path / "mine.py").write_text("class Mine: pass")
    module, _, name = trick.removeprefix("vos_core.").rpartition(".")
    stage = "train" if "gradient" in name else "infer"
    method = "sam2:Sam2" if "sam2" in name else "stm:Stm" if "affinity" in name else "feelvos:Feelvos"
    jobs = [[f"vos_core.models.{method}"], ["mine:Mine"], []]
    before = [Code(tmp_path).of_job(stage, classes) for classes in jobs]
    with edit_package({module: changed(name)}):
        after = [Code(tmp_path).of_job(stage, classes) for classes in jobs]
    assert [old != new for old, new in zip(before, after, strict=True)] == [True, True, False]


def test_a_built_in_backbone_class_is_in_the_key_of_the_job_that_loads_its_weights(tmp_path):
    cells = {"timm": {"base": "stm-ref"}}
    cells["two"] = {"base": "stm-ref", "network": {"backbone": "vos_core.models.two_backbones:TwoBackbones"}}
    study = Folder(tmp_path, table_of(*cells), {"matrix": {"cells": cells}, "backbone_weights": "imagenet"})

    def backbones():
        plan = study.plan()
        return {cell: plan.graph.jobs[name] for cell in cells for name in plan.jobs_of(cell) if "backbone/" in name}

    before = backbones()
    with edit_package({"models.two_backbones": changed("TwoBackbones"), "models.imagenet": changed("run")}):
        after = backbones()
    assert before["timm"].code == after["timm"].code == digest({})  # as in 0.2.0
    assert before["two"].key != after["two"].key


MINE = """
import logging
import torch
import torch.nn.functional as F
from vos_core.component import setting
from vos_core.training.losses import Loss

import helpers
from helpers import shared

log = logging.getLogger(__name__)
MEAN = torch.tensor([0.5]).view(1, 1)
SCALE = 2

def weight(x):
    return x * SCALE

def spare(x):
    return x + 100

class Used(Loss):
    gamma: float = setting(2.0, "Focus.", ge=0)
    prompt = "a photo of a dog"

    @torch.no_grad()
    def __call__(self, x: int, *, floor=0) -> float:
        '''Doc.'''
        spare = [weight(x) for unused in range(3)]
        assert x > 0, "Not positive."
        if x > 9:
            raise ValueError(f"{x} is too large.")
        print(f"x is {x.item()}")
        log.info("Halfway.")
        return F.relu(spare) + shared() + helpers.named()

class Unused(Loss):
    def __call__(self, x):
        return spare(x) - 200 + MEAN

if __name__ == "__main__":
    print(Unused()(300))
"""
HELPERS = """
def shared():
    return 11

def named():
    return 12

def other():
    return 13
"""
SAME = {
    "a comment": ("SCALE = 2", "SCALE = (2)  # why"),
    "a docstring": ("Doc.", "Other."),
    "an annotation": ("x: int, *, floor=0) -> float", "x: 'Tensor', *, floor: int = 0)"),
    "a variable's annotation": ("spare = [", "spare: list = ["),
    "a setting's help": ("Focus.", "How sharp."),
    "an error": ('f"{x} is too large."', '"Lower it.", x'),
    "an assertion's message": (', "Not positive."', ""),
    "a print": ('print(f"x is {x.item()}")', "print('x:', x.shape, len(x)); print()"),
    "a log line": ('log.info("Halfway.")', "logging.warning('Nearly there.')"),
    "an unused class": ("- 200", "- 201"),
    "an unused function that has a variable's name": ("+ 100", "+ 101"),
    "an unused constant": ("[0.5]", "[0.4]"),
    "an unused function of another module": ("return 13", "return 14"),
    "an unused lazy import": ("import helpers\n", "import helpers\nlazy from helpers import other\n"),
    "an unused type": ("SCALE = 2", "SCALE = 2\ntype Pair[T = int] = tuple[T, T]"),
    "an unused frozendict": ("SCALE = 2", "SCALE = 2\nSIZES = frozendict(small=1)"),
    "a script's own part": ("300", "301"),
    "a new class with its imports": ("from helpers import shared", f"from helpers import other, shared\n{NEW_LOSS}"),
}
DIFFERENT = {
    "a constant": ("SCALE = 2", "SCALE = 3"),
    "a constant set twice": ("def spare(x)", "SCALE = 3\ndef spare(x)"),
    "a constant changed in place": ("def spare(x)", "SCALE += 1\ndef spare(x)"),
    "a function": ("x * SCALE", "x / SCALE"),
    "a setting's default": ("setting(2.0", "setting(1.0"),
    "a setting's type": ("gamma: float", "gamma: int"),
    "a parameter's default": ("floor=0", "floor=1"),
    "a parameter's name": ("def weight(x)", "def weight(SCALE)"),
    "a decorator": ("@torch.no_grad()", ""),
    "a prompt": ("of a dog", "of a cat"),
    "what is asserted": ("x > 0", "x > 1"),
    "what is raised": ("ValueError", "KeyError"),
    "what a name is bound to": ("import torch.nn.functional as F", "import torchvision.transforms.functional as F"),
    "an imported function": ("return 11", "return 10"),
    "a module's function": ("return 12", "return 10"),
    "a random number drawn for a print": ("{x.item()}", "{torch.rand(1)}"),
    "a print to a file": ('x.item()}")', 'x.item()}", file=self.file)'),
    "an unknown library": ("import logging", "import logging, pillow_avif"),
}
# Each makes the last function of helpers.py count, though the loss does not name it.
INDIRECT = {
    "a monkeypatch": "import vos_core.training.trainer as trainer\ntrainer.Trainer.steps = helpers.other",
    "a monkeypatch by a call": "setattr(Used, '__call__', helpers.other)",
    "a monkeypatch in a class's body": "class Patch:\n    Used.extra = helpers.other",
    "an assigned call": "_ = helpers.other()",
    "a call in a default": "def never(x=helpers.other()): ...",
    "a registering decorator": "def register(f):\n    Used.f = f\n@register\ndef never():\n    helpers.other()",
    "a table's entry": "TABLE = {}\nTABLE['x'] = helpers.other",
    "a fallback import": "try:\n    from helpers import other as shared\nexcept ImportError:\n    pass",
    "an import in a function": "def weight(x):\n    from helpers import other\n    return other()",
    "an import into a variable": "def weight(x):\n    f = None\n    from helpers import other as f\n    return f()",
    "a global": "def weight(x):\n    global late\n    late = late()\nlate = helpers.other",
    "a lazy import": "lazy from helpers import other\ndef weight(x):\n    return other()",
    "a lazy module": "lazy import helpers as late\ndef weight(x):\n    return late.other()",
    "a template string": "def weight(x):\n    return t'{x:{helpers.other()}}'",
    "a type's value": "type Size = helpers.other()\ndef weight(x):\n    return Size.__value__",
    "a type parameter's default": "def weight[T = helpers.other](x):\n    return T.__default__()",
    "an unpacking comprehension": "def weight(x):\n    return {**helpers.other() for _ in x}, [*y for y in x]",
    "a coroutine": "async def weight(x):\n    return helpers.other()",
    "a star": "from helpers import *\ndef weight(x):\n    return other()",
    "getattr": "def weight(x):\n    return getattr(helpers, x)()",
    "a module's dictionary": "def weight(x):\n    return helpers.__dict__[x]()",
    "a module's other name": "alias = helpers\ndef weight(x):\n    return alias.other()",
    "globals": "def weight(x):\n    return globals()[x]",
    "eval": "def weight(x):\n    return eval(x)",
    "sys.modules": "from sys import modules\ndef weight(x):\n    return modules[x]",
    "importlib": "import importlib\ndef weight(x):\n    return importlib.import_module(x)",
    "a pickle": "def weight(x):\n    return torch.load(x, weights_only=False)",
    "subclasses": "def weight(x):\n    return Loss.__subclasses__()",
    "a hook for subclasses": "class Base:\n    def __init_subclass__(cls): ...",
    "a metaclass": "class Base(metaclass=type): ...",
    "an unknown library's class": "import allennlp\nclass Base(allennlp.Registrable): ...",
}


def key_of(folder, classes=("mine:Used",), stage="train", **modules):
    for name, source in modules.items():
        (file := folder / f"{name.replace('_dot_', '/')}.py").parent.mkdir(exist_ok=True)
        file.write_text(dedent(source))
    return Code(folder).of_job(stage, classes)


@pytest.mark.parametrize("name", SAME | DIFFERENT)
def test_which_edits_of_a_users_code_change_its_key(tmp_path, name):
    old, new = (SAME | DIFFERENT)[name]
    assert (MINE + HELPERS).count(old) == 1
    before = key_of(tmp_path, mine=MINE, helpers=HELPERS)
    after = key_of(tmp_path, mine=MINE.replace(old, new), helpers=HELPERS.replace(old, new))
    assert (before == after) == (name in SAME)


@pytest.mark.parametrize("name", INDIRECT)
def test_code_that_can_run_without_being_named_is_keyed(tmp_path, name):
    before = key_of(tmp_path, mine=MINE + INDIRECT[name], helpers=HELPERS)
    assert key_of(tmp_path, helpers=HELPERS.replace("13", "14")) != before


def test_dynamic_code_in_a_class_that_the_cell_does_not_use_widens_nothing(tmp_path):
    before = key_of(tmp_path, mine=MINE.replace("- 200", "- eval(x)"), helpers=HELPERS)
    assert key_of(tmp_path, helpers=HELPERS.replace("13", "14")) == before


def test_patches_count_in_any_imported_module_and_in_their_order(tmp_path):
    patch = "import torch\ntorch.backends.cudnn.benchmark = {}"
    keys = {
        key_of(
            tmp_path, mine=f"{imports}\nclass Used: ...", on=patch.format(value), off=patch.format(0), via="import on"
        )
        for imports in ("import via, off", "import off, via")
        for value in (1, 2)
    }
    assert len(keys) == 4


@pytest.mark.parametrize("lazily", ["lazy import via", "__lazy_modules__ = ['via']\nimport via"])
@pytest.mark.parametrize("effect", ["import torch\ntorch.set_flush_denormal(True)", "import pillow_avif"])
def test_an_import_with_effects_counts_as_another_once_it_is_lazy(tmp_path, lazily, effect):
    eager = key_of(tmp_path, mine="import via\nclass Used: ...", via="import patch", patch=effect)
    assert key_of(tmp_path, mine=f"{lazily}\nclass Used: ...") != eager


@pytest.mark.parametrize(
    ("source", "old", "new"),
    [
        ("lazy import patch\nUNUSED = 0", "= 0", "= patch.VALUE"),
        ("lazy import patch\ndef unused(x=0): ...", "=0", "=patch.VALUE"),
        ("LAZY = ['patch']\n__lazy_modules__ = LAZY\nimport patch", "['patch']", "[]"),
    ],
)
def test_an_edit_that_sets_off_a_lazy_imports_effects_changes_the_key(tmp_path, source, old, new):
    keys, printed = set(), []
    for mine in (source, source.replace(old, new)):
        keys.add(key_of(tmp_path, mine=f"{mine}\nclass Used: ...", patch="import math\nmath.e = VALUE = 3"))
        command = [sys.executable, "-B", "-c", "import mine, math; print(math.e == 3)"]
        printed += subprocess.check_output(command, cwd=tmp_path, text=True).split()
    assert printed == ["False", "True"] and len(keys) == 2


@pytest.mark.parametrize("use", ["lab.blur.blur(x)", "getattr(lab, x)", "getattr(lab.blur, x)"])
@pytest.mark.parametrize("has_init", [True, False])
def test_a_package_is_followed_with_or_without_its_init(tmp_path, use, has_init):
    mine = f"import lab.blur\nclass Used:\n    def __call__(self, x):\n        return {use}"
    init = {"lab_dot___init__": ""} if has_init else {}
    blur = "from . import sizes\ndef blur(x):\n    return sizes.SIZE"
    before = key_of(tmp_path, mine=mine, lab_dot_blur=blur, lab_dot_sizes="SIZE = 3", **init)
    assert key_of(tmp_path, lab_dot_sizes="SIZE = 5") != before


def test_a_class_is_found_through_a_modules_getattr(tmp_path):
    lazy = "def __getattr__(name):\n    return Real\nclass Real:\n    size = {}"
    assert key_of(tmp_path, mine=lazy.format(1)) != key_of(tmp_path, mine=lazy.format(2))


def test_a_class_that_is_not_there_is_refused(tmp_path):
    with pytest.raises(InputError, match="No module 'mine'"):
        key_of(tmp_path)
    with pytest.raises(InputError, match=r"helpers\.py, line 1"):
        key_of(tmp_path, mine=MINE, helpers="def")


def test_a_fetch_is_keyed_by_a_backbones_class_and_by_no_other_code(tmp_path):
    release_0_2 = digest({})
    assert key_of(tmp_path, [], "download") == release_0_2
    assert key_of(tmp_path, [], "backbone") == release_0_2
    assert len({key_of(tmp_path, ["mine:Net"], "backbone", mine=f"class Net:\n  size = {n}") for n in (1, 2)}) == 2


def test_a_launchs_copy_gives_the_plans_keys_though_only_some_jobs_are_keyed_by_an_installed_package(
    tmp_path, monkeypatch
):
    for folder in ("site", "study", "copy"):
        (tmp_path / folder).mkdir()
    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path / "site")])
    (tmp_path / "site/lab.py").write_text("class Net: ...")
    (tmp_path / "study/mine.py").write_text("import lab\nclass Used(lab.Net): ...\ndef spare():\n    import side")
    (tmp_path / "study/side.py").write_text("")
    jobs, planned = [["mine:Used"], ["lab:Net"], ["lab:Net", "mine:Used"]], Code(tmp_path / "study")
    keys = [planned.of_job("train", classes) for classes in jobs]
    (tmp_path / "site/lab.py").write_text("class Net:\n    edited_meanwhile = True")
    copied = {path: text for path, text in planned.whole_package().items() if not path.startswith("vos_core/")}
    assert {"lab.py", "mine.py", "side.py"} <= copied.keys()
    for path, text in copied.items():
        (tmp_path / "copy" / path).write_bytes(text)
    assert [Code(tmp_path / "copy").of_job("train", classes) for classes in jobs] == keys


SYNTAX = b"""
class A(B, metaclass=C):
    x: int = 1
    async def f(self, a, /, b=2, *c, d, e=None, **g):
        import h.i
        from .j import k
        match a:
            case [1, *rest] | {"k": rest}:
                return f"{a!r:>{b}} and {c:{d}.{e}f}" "more" f"{{}}{a=}", {**g, 1: ...}, lambda: (yield), a[1:, ::2]
"""


def test_hashes_are_the_same_as_under_python_3_11(tmp_path):
    (statement,) = statements_of(Module("mine", tmp_path, "mine.py", SYNTAX))
    assert (source_digest(SYNTAX)[:12], statement.meaning(keeps_prose=True).digest[:12]) == (
        "8c6a93d32676",
        "e780f0d99a5f",
    )


def test_a_package_may_import_all_of_its_own_submodule(tmp_path):
    (tmp_path / "lab").mkdir()
    (tmp_path / "lab/__init__.py").write_text("from .parts import *")
    keys = set()
    for factor in (1, 2):
        (tmp_path / "lab/parts.py").write_text(f"def weight():\n    return {factor}\nclass Used:\n    x = weight")
        keys.add(key_of(tmp_path, classes=["lab:Used"]))
    assert len(keys) == 2
