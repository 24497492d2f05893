"""CUDA graphs: a call's hundreds of kernels are launched as one, so that the GPU does not wait for Python."""

import warnings
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakValueDictionary

import torch
from torch import Tensor
from torch.utils._pytree import tree_flatten, tree_leaves, tree_map_only

# A shape is recorded once it has come so often among the recent calls; those of a memory that still grows do not.
# The eager calls also choose kernels and create gradients.
EAGER_CALLS, RECENT_CALLS = 6, 64
MOST_GRAPHS = 12  # of one function, as each holds memory; further shapes run eagerly

warnings.filterwarnings("ignore", "The CUDA Graph is empty")  # a call may just pass its inputs on


@dataclass
class Recording:
    graph: torch.cuda.CUDAGraph
    inputs: list[Tensor]
    outputs: Any


@dataclass
class StreamGraphs:
    """A stream's graphs are freed all at once: freeing one frees the cuBLAS workspace of all (pytorch#193402)."""

    graphs: list[torch.cuda.CUDAGraph] = field(default_factory=list)


# torch deals out a few streams in turn, so two functions may get the same one.
_graphs_by_stream: WeakValueDictionary[int, StreamGraphs] = WeakValueDictionary()


class Replayed:
    """A function of nested tuples of tensors, whose kernels depend on their shapes and never on their values."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function, self.stream = function, torch.cuda.Stream()
        self.on_stream = _graphs_by_stream.setdefault(self.stream.cuda_stream, StreamGraphs())
        self.recent: deque[tuple[Any, ...]] = deque(maxlen=RECENT_CALLS)
        self.recordings: dict[tuple[Any, ...], Recording] = {}
        self.handed_over: Any = None

    def __call__(self, *arguments: Any) -> Any:
        leaves, nesting = tree_flatten(arguments)
        shapes = (nesting, *((x.shape, x.dtype) if isinstance(x, Tensor) else x for x in leaves))
        if shapes not in self.recordings:
            self.recent.append(shapes)
            if self.recent.count(shapes) <= EAGER_CALLS or len(self.recordings) == MOST_GRAPHS:
                return self._eagerly(arguments)
            self.recordings[shapes] = self._record(tree_map_only(Tensor, Tensor.clone, arguments))
        recording = self.recordings[shapes]
        given = dict(zip(recording.inputs, _tensors(leaves), strict=True))
        for dtype in {tensor.dtype for tensor in given}:  # tensors of one type are copied by one kernel
            recorded = [tensor for tensor in given if tensor.dtype == dtype]
            torch._foreach_copy_(recorded, [given[tensor] for tensor in recorded])
        recording.graph.replay()
        # The next replay overwrites the outputs. Those that are only passed on need no copy.
        return tree_map_only(Tensor, lambda x: given[x] if x in given else x.clone(), recording.outputs)

    def ahead(self, make_argument: Callable[[], Tensor]) -> Any:
        """A call that needs nothing from the work queued since the last one, and so runs beside that work."""
        self.stream.wait_event(self.handed_over or torch.cuda.current_stream().record_event())
        with torch.cuda.stream(self.stream):
            outputs = self(make_argument())
        torch.cuda.current_stream().wait_stream(self.stream)
        outputs = tree_map_only(Tensor, Tensor.clone, outputs)  # the next call reuses this stream's memory
        self.handed_over = torch.cuda.current_stream().record_event()
        return outputs

    def _eagerly(self, arguments: Any) -> Any:
        """On the stream that records, as libraries set themselves up per stream."""
        self.stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self.stream):
            outputs = self.function(*arguments)
        torch.cuda.current_stream().wait_stream(self.stream)
        return outputs

    def _record(self, arguments: Any) -> Recording:
        pool = next((other.graph.pool() for other in self.recordings.values()), None)
        graph = torch.cuda.CUDAGraph()
        self.on_stream.graphs.append(graph)
        # Other threads go on loading and writing meanwhile.
        with torch.cuda.graph(graph, pool, self.stream, capture_error_mode="thread_local"):
            outputs = self.function(*arguments)
        return Recording(graph, _tensors(tree_leaves(arguments)), outputs)


def encode_ahead(encode: Callable[[Tensor], Any], upload: Callable[[], Tensor]) -> Any:
    """One frame's kernels are too small to fill a GPU. So a frame is encoded while the one before it is segmented."""
    return encode.ahead(upload) if isinstance(encode, Replayed) else encode(upload())


def _tensors(leaves: list[Any]) -> list[Tensor]:
    return [leaf for leaf in leaves if isinstance(leaf, Tensor)]
