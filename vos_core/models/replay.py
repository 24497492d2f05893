"""CUDA graphs: a call's hundreds of kernels are launched as one, so that the GPU does not wait for Python."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map_only

EAGER_CALLS = 3  # they choose kernels and create gradients
SHAPES_KEPT = 12

warnings.filterwarnings("ignore", "The CUDA Graph is empty")  # a call may just pass its inputs on


@dataclass
class Recording:
    calls: int = 0
    graph: torch.cuda.CUDAGraph | None = None
    inputs: list[Any] = field(default_factory=list)
    outputs: Any = None


class Replayed:
    """A function of nested tuples of tensors, whose kernels depend on their shapes and never on their values."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function, self.stream = function, torch.cuda.Stream()
        self.recordings: dict[tuple[Any, ...], Recording] = {}  # the least recently used first

    def __call__(self, *arguments: Any) -> Any:
        leaves = tree_leaves(arguments)
        recording = self._recording(tuple((x.shape, x.dtype) if isinstance(x, Tensor) else x for x in leaves))
        recording.calls += 1
        if recording.calls <= EAGER_CALLS:
            return self._eagerly(arguments)
        graph = recording.graph or self._record(recording, tree_map_only(Tensor, Tensor.clone, arguments))
        for recorded, given in zip(recording.inputs, leaves, strict=True):
            if isinstance(given, Tensor):
                recorded.copy_(given)
        graph.replay()
        return tree_map_only(Tensor, Tensor.clone, recording.outputs)  # the next replay overwrites them

    def _recording(self, shapes: tuple[Any, ...]) -> Recording:
        self.recordings[shapes] = self.recordings.pop(shapes, Recording())
        if len(self.recordings) > SHAPES_KEPT:
            del self.recordings[next(iter(self.recordings))]
        return self.recordings[shapes]

    def _eagerly(self, arguments: Any) -> Any:
        """On the stream that records, as libraries set themselves up per stream."""
        self.stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self.stream):
            outputs = self.function(*arguments)
        torch.cuda.current_stream().wait_stream(self.stream)
        return outputs

    def _record(self, recording: Recording, arguments: Any) -> torch.cuda.CUDAGraph:
        pool = next((other.graph.pool() for other in self.recordings.values() if other.graph), None)
        graph = torch.cuda.CUDAGraph()
        # Other threads go on loading and writing meanwhile.
        with torch.cuda.graph(graph, pool, self.stream, capture_error_mode="thread_local"):
            recording.outputs = self.function(*arguments)
        recording.graph, recording.inputs = graph, tree_leaves(arguments)
        return graph
