"""What code keys take for granted about Python and the libraries. A name that is not known here widens a key."""

from functools import cache

SETTING = "vos_core.component.setting"


def _in(module: str, names: str) -> list[str]:
    return [f"{module}.{name}" for name in names.split()]


# Calling these, or decorating with them, only gives a value.
HARMLESS = frozenset(
    [
        *(SETTING, "abc", "collections", "dataclasses", "enum", "math", "pydantic", "typing"),
        *("contextlib.contextmanager", "logging.getLogger", "pathlib.Path", "re.compile", "numpy.array"),
        *_in("builtins", "abs bool dict float frozenset int len list max min range repr round set sorted str sum"),
        *_in("builtins", "frozendict sentinel tuple type zip classmethod property staticmethod"),
        *_in("functools", "cache cached_property lru_cache partial"),
        *_in("torch", "tensor zeros ones arange autocast compile inference_mode no_grad"),
    ]
)
HARMLESS_METHODS = frozenset(
    ["format", "join", "item", "tolist", "size", "mean", "sum", "min", "max", "std", "view", "float", "setter"]
)
LOGGING_METHODS = frozenset(["debug", "info", "warn", "warning", "error", "critical", "exception"])

# Importing these, or deriving a class from one of theirs, registers nothing that a job would use.
FAMILIAR_LIBRARIES = frozenset(["vos_core", "torch", "torchvision", "timm", "numpy", "scipy", "cv2", "PIL", "pydantic"])

# These can find a definition that no code names.
DYNAMIC = frozenset(
    [
        *_in("builtins", "globals locals eval exec __import__"),
        *("sys.modules", "importlib", "inspect", "pkgutil", "pydoc", "runpy", "hydra", "mmengine"),
        "concurrent.interpreters",
        *("pickle", "cloudpickle", "dill", "joblib", "torch.load", "torch.hub", "yaml.load", "yaml.unsafe_load"),
    ]
)
DYNAMIC_ATTRIBUTES = frozenset(["__subclasses__", "__globals__", "f_globals", "f_locals"])
CLASS_HOOKS = frozenset(["__init_subclass__", "__set_name__"])  # they run when another class is defined


@cache
def prefixes(path: str) -> tuple[str, ...]:
    """`a`, `a.b` and `a.b.c`."""
    parts = path.split(".")
    return tuple(".".join(parts[:length]) for length in range(1, len(parts) + 1))


def is_among(path: str, paths: frozenset[str]) -> bool:
    """Whether it is one of them, or lies in one."""
    return not paths.isdisjoint(prefixes(path))
