"""STM: each query position reads a memory of past frames and masks by non-local matching."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import torch
import torch.nn.functional as F
from pydantic import PositiveInt
from torch import Tensor, nn

from vos_core.component import Choice, create, setting
from vos_core.errors import InputError
from vos_core.models import stm_parts as parts
from vos_core.models.decoder import Decoder, Logits
from vos_core.models.encoder import Encoder
from vos_core.models.layers import conv_block, per_object, pool, resize
from vos_core.models.method import Method, Past
from vos_core.models.sensory_memory import SensoryMemory
from vos_core.models.stm_parts import Features, Query
from vos_core.study.recipe import Cues, Network

NEVER = -1e4  # the logit of an object that takes no pixel


class Memory(NamedTuple):
    keys: Tensor  # (B, K or 1, key, h, w)
    values: Tensor  # (B, K, value, h, w)
    visible: Tensor  # (B, K, 1, 1): whether the object has any mask in this frame


class Stm(Method[Features, Memory]):
    """Space-time memory (Oh et al. 2019). Its settings swap in parts from later work."""

    key: int = setting(128, "Channels of a key.", gt=0)
    value: int = setting(512, "Channels of a value.", gt=0)
    memory_encoder: Literal["full", "light"] = setting(
        "full", "`full` is a second backbone; `light` is one conv over the query encoder's features and the mask."
    )
    other_masks: bool = setting(False, "Also give the memory encoder the sum of the other objects' masks.")
    reads: Literal["joint", "separate"] = setting(
        "joint", "`separate` reads the reference apart from the later frames, whose masks may be wrong."
    )
    affinity: Choice = setting("dot", "How a query key is compared with the memory's keys.", kind="memory read")
    top_k: int = setting(0, "In inference, read only this many best matches; 0 reads all.", ge=0, training=False)
    shared_keys: bool | None = setting(
        None,
        "true: keys depend on the image alone, as in STCN. false: on each object's mask too. "
        "null: true with the light memory encoder or the head start, else false.",
    )
    sensory: int = setting(0, "Channels of an XMem-style recurrent state per object; 0 has none.", ge=0)
    joint_objects: bool = setting(False, "Objects compete for each pixel inside the network, by soft aggregation.")
    context_rates: list[PositiveInt] = setting([], "Dilations of residual 3x3 convs between the read and the decoder.")
    locality: float = setting(
        0.0,
        "Reads of later frames prefer near positions, by a Gaussian of this many pixels; 0 has no preference.",
        ge=0,
    )

    reads_kept_frames = True

    def __init__(self, network: Network, cues: Cues, **settings: Any) -> None:
        super().__init__(network, cues, **settings)
        width, light = network.width, self.memory_encoder == "light"
        read_count = 2 if self.reads == "separate" and self.uses_reference else 1
        if self.locality and self.uses_reference and self.reads == "joint":
            raise InputError(
                "stm.locality: the object may be far from its place in the reference. Set stm.reads to separate."
            )
        self.evidence = parts.MaskEvidence() if network.head_start else parts.NoEvidence()
        memory_channels = self.value + self.evidence.channels
        evidence_channels = read_count * self.evidence.channels

        self.query_encoder = Encoder(network)
        self.query_key = self._query_key()
        self.query_value = nn.Conv2d(width, self.value, 3, padding=1)
        self.memory_encoder = self._memory_encoder(light)
        self.memory_key = self._memory_key(light)
        self.memory_value = nn.Conv2d(width, self.value, 3, padding=1)
        self.compress = conv_block(self.value + memory_channels + self.sensory, width, 1)
        self.decoder = Decoder(network, self.query_encoder.channels[0], evidence_channels)
        self.logits = Logits(width, evidence_channels)
        self.memory_read = create("memory read", self.affinity)
        self.sensory_memory = SensoryMemory(memory_channels, width, self.sensory) if self.sensory else None
        self.context = nn.Sequential(*(parts.Residual(width, rate) for rate in self.context_rates))

    def encode(self, images: Tensor) -> Features:
        image = self.query_encoder.normalise(images)
        levels, deep = self.query_encoder(image)
        key = self.query_key(levels, deep)
        value = resize(self.query_value(deep), key.shape[-2:])
        return Features(image, Query(deep, self.decoder.reduce(levels[0]), key, value))

    def encode_for_memory(self, images: Tensor) -> Features:
        if self._encoder_of_memory.needs_query or self.memory_key.needs_query:
            return self.encode(images)
        return Features(self.query_encoder.normalise(images), None)

    def remember(self, features: Features, masks: Tensor, others: Tensor) -> Memory:
        given = [masks, others] if self.other_masks else [masks]
        encoded = self._encoder_of_memory(features, torch.stack(given, dim=2))
        keys = self.memory_key(features, encoded)
        values = resize(self.memory_value(encoded), keys.shape[-2:]).unflatten(0, masks.shape[:2])
        return Memory(keys, self.evidence.add_to_values(values, masks), masks.amax((2, 3), keepdim=True) > 0)

    def read(self, key: Tensor, frames: Sequence[Memory]) -> Tensor:
        """What a query's key (B, key, h, w) finds in some frames of the memory: (B, K, value, h, w)."""
        keys = torch.cat([_as_rows(frame.keys) for frame in frames], dim=2)
        values = torch.cat([_as_rows(frame.values) for frame in frames], dim=2)
        found = self.memory_read(_as_rows(key[:, None]), keys, values, self.top_k)
        return found.mT.unflatten(-1, key.shape[-2:])

    def predict(self, features: Features, past: Past[Memory]) -> Tensor:
        query = features.query
        assert query is not None
        *distant, later = self._frames_of_each_read(past)
        read_outs = [*(self.read(query.key, frames) for frames in distant), self._read_nearby(features, later)]
        inputs = [query.value, torch.stack(read_outs).mean(0)]
        if self.sensory:
            inputs.append(past.state["hidden"])
        skip, evidence = self.evidence.add_to_skip(query.skip, read_outs)
        decoded = self.decoder(self.context(self.compress(per_object(*inputs))), skip)
        if self.sensory:
            past.state["decoded"] = pool(decoded, query.key.shape[-2:])
        logits = self.logits(decoded, evidence, len(query.key))
        return self._compete(logits, past) if self.joint_objects else logits

    def segment(self, features: Features, past: Past[Memory]) -> tuple[Tensor, Any]:
        """Through `predict`, which a subclass may replace, and which adds to a copy of the sensory state."""
        state = dict(past.state) if self.sensory else past.state
        return self.predict(features, past._replace(state=state)), state

    def update_state(self, state: Any, memory: Memory) -> Any:
        return state if self.sensory_memory is None else self.sensory_memory(state, memory.values)

    @property
    def _encoder_of_memory(self) -> Any:
        """The layer that the setting `memory_encoder` chose, and whose name it has in weights files."""
        return self._modules["memory_encoder"]

    @property
    def static(self) -> bool:
        return bool(vars(type(self.memory_read)).get("static"))  # as with methods, each class says so for itself

    def _read_nearby(self, features: Features, frames: Sequence[Memory]) -> Tensor:
        assert features.query is not None
        key = features.query.key
        if not self.locality:
            return self.read(key, frames)
        cells = self.locality * key.shape[-1] / features.image.shape[-1]
        frames = [frame._replace(keys=parts.with_positions(frame.keys, cells)) for frame in frames]
        return self.read(parts.with_positions(key, cells), frames)

    def _frames_of_each_read(self, past: Past[Memory]) -> list[list[Memory]]:
        later = [*past.kept, past.previous]
        if past.reference is None:
            return [later]
        if self.reads == "separate":  # in one softmax the previous frame outvotes the reference, and its mistakes stay
            return [[past.reference], later]
        return [[past.reference, *later]]

    def _compete(self, logits: Tensor, past: Past[Memory]) -> Tensor:
        """A clip with too few objects is filled up with empty ones. No loss trains those, so they must not compete."""
        frames = [frame for frames in self._frames_of_each_read(past) for frame in frames]
        exists = torch.stack([frame.visible for frame in frames]).any(0)
        return soft_aggregation(logits.where(exists, NEVER)).where(exists, logits)

    def _query_key(self) -> nn.Module:
        if self.network.head_start:
            return parts.ImageNetKey(self.query_encoder.channels, self.key)
        return parts.LearnedKey(self.network.width, self.key)

    def _memory_encoder(self, light: bool) -> Any:
        mask_channels = 2 if self.other_masks else 1
        if light:
            return parts.LightMemoryEncoder(self.network.width, mask_channels)
        return parts.FullMemoryEncoder(self.network, mask_channels)

    def _memory_key(self, light: bool) -> nn.Module:
        if self.shared_keys or (self.shared_keys is None and (light or self.network.head_start)):
            return parts.SharedKeys()
        if self.network.head_start:
            return parts.CorrectedKeys(self.network.width, self.key)
        return parts.ObjectKeys(self.network.width, self.key)


def soft_aggregation(logits: Tensor) -> Tensor:
    """Independent objects' logits (B, K, H, W) -> the log-odds of each one against the others and the background.

    The background's probability is that no object claims a pixel. Each then gets its share of the summed odds.
    """
    log_background = F.logsigmoid(-logits).sum(1, keepdim=True).clamp(max=-1e-7)
    background = log_background - (-log_background.expm1()).log()
    rivals = [
        torch.cat([background, logits[:, :k], logits[:, k + 1 :]], dim=1).logsumexp(1) for k in range(logits.shape[1])
    ]
    return logits - torch.stack(rivals, dim=1)


def _as_rows(maps: Tensor) -> Tensor:
    """(..., channels, h, w) -> (..., positions, channels)."""
    return maps.flatten(-2).mT
