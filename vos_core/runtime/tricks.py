"""A trick makes one kind of layer faster. It is offered every layer of a model, and changes those that it suits.

Weights keep their names, and results change only by rounding.
"""

from collections.abc import Callable, Iterable

from torch import nn

from vos_core.jobs.trick_scopes import TRICK_SCOPES

Trick = Callable[[nn.Module], None]


def apply_tricks(model: nn.Module, tricks: Iterable[Trick]) -> None:
    for trick in tricks:
        if is_in_scope(trick, model):
            model.apply(trick)


def is_in_scope(trick: Trick, model: nn.Module) -> bool:
    scope = TRICK_SCOPES.get(f"{trick.__module__}.{trick.__name__}")
    return scope is None or any(kind.__module__ == scope for layer in model.modules() for kind in type(layer).__mro__)


def is_exactly(layer: nn.Module, class_name: str) -> bool:
    """A subclass may compute anything. The class is named, not imported, to keep it out of other methods' keys."""
    return f"{type(layer).__module__}.{type(layer).__name__}" == class_name


def override(layer: nn.Module, faster: type[nn.Module]) -> None:
    """Make `faster`'s methods override those of this one layer."""
    layer.__class__ = type(faster.__name__, (faster, type(layer)), {})


def is_plain_3x3(conv: nn.Conv2d) -> bool:
    keeps_size = conv.stride == conv.dilation == conv.padding == (1, 1) and conv.padding_mode == "zeros"
    return keeps_size and conv.kernel_size == (3, 3) and conv.groups == 1
