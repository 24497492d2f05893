"""SAM 2.1: a frame attends to a bank of remembered frames and object pointers, and SAM's decoder draws the mask."""

from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from transformers.models.sam2_video.modeling_sam2_video import (
    Sam2VideoModel,
    Sam2VideoPositionEmbeddingSine,
    get_1d_sine_pe,
)

from vos_core.component import setting
from vos_core.data.masks import objects_in
from vos_core.models.layers import resize
from vos_core.models.method import Method, Past
from vos_core.models.sam2_parts import MemoryAttention, MemoryFrame, Pointers, configuration
from vos_core.study.recipe import Cues, Network
from vos_core.study.sam2 import STRIDE

ABSENT = -1024.0  # the logit of an object that is judged to be out of sight
REFERENCE_TIME, OLDEST_TIME = 6, 5  # rows of the learnt time codes; 0 is the previous frame's
POINTER_AGE_UNIT = 15  # frames


class Features(NamedTuple):
    stride_4: Tensor  # (B, 32, H / 4, W / 4)
    stride_8: Tensor  # (B, 64, H / 8, W / 8)
    stride_16: Tensor  # (B, 256, H / 16, W / 16)


class Sighting(NamedTuple):
    """What the decoder says of each of B x K objects in one frame."""

    pointer: Tensor  # (B x K, 256)
    visible: Tensor  # (B x K, 1), bool


class State(NamedTuple):
    frames: Tensor  # remembered so far; a tensor, so that one CUDA graph serves every frame
    only_given: bool = False  # whether the given frame is all that is remembered
    reference: Tensor | None = None  # the given frame's pointer
    recent: tuple[Tensor, ...] = ()  # the last frames' pointers, the newest first
    sighting: Sighting | None = None  # of a frame that is segmented, and not yet remembered


class Sam2(Method[Features, Any]):
    """SAM 2.1 (Ravi et al. 2024), from its published weights."""

    size: Literal["tiny", "small", "base-plus", "large"] = setting("tiny", "Which published weights.")
    square: bool = setting(True, "Squeeze frames to a square, as in its training; false keeps their shape.")
    pointers: int = setting(16, "Object pointers in memory: the given frame's, and the last frames'.", ge=0, le=64)

    reads_kept_frames = True
    enlarges_logits = True

    mean: Tensor
    std: Tensor

    def __init__(self, network: Network, cues: Cues, **settings: Any) -> None:
        """Every layer has its published name, so a published file loads as it is."""
        super().__init__(network, cues, **settings)
        stock: Any = Sam2VideoModel(configuration(self.size))
        self.vision_encoder, self.memory_encoder = stock.vision_encoder, stock.memory_encoder
        self.memory_attention = MemoryAttention(stock.memory_attention)
        self.prompt_encoder, self.mask_decoder = stock.prompt_encoder, stock.mask_decoder
        self.shared_image_embedding, self.mask_downsample = stock.shared_image_embedding, stock.mask_downsample
        self.object_pointer_proj, self.no_object_pointer = stock.object_pointer_proj, stock.no_object_pointer
        self.no_memory_embedding = stock.no_memory_embedding
        self.no_memory_positional_encoding = stock.no_memory_positional_encoding
        self.memory_temporal_positional_encoding = stock.memory_temporal_positional_encoding
        self.temporal_positional_encoding_projection_layer = stock.temporal_positional_encoding_projection_layer
        self.occlusion_spatial_embedding_parameter = stock.occlusion_spatial_embedding_parameter
        self.position_codes: dict[Any, Tensor] = {}
        self.register_buffer("mean", torch.tensor([0.485, 0.456, 0.406]).view(3, 1, 1), persistent=False)
        self.register_buffer("std", torch.tensor([0.229, 0.224, 0.225]).view(3, 1, 1), persistent=False)

    @property
    def static(self) -> bool:
        return not self.training

    def backbone_parameters(self) -> Iterable[nn.Parameter]:
        return list(self.vision_encoder.parameters())

    def resize_frame(self, rgb: np.ndarray) -> np.ndarray:
        return self._antialiased(torch.tensor(np.ascontiguousarray(rgb)).permute(2, 0, 1)).permute(1, 2, 0).numpy()

    def resize_labels(self, labels: np.ndarray) -> np.ndarray:
        """A pixel goes to an object that covers half of it. One that covers half of none keeps the best it has."""
        resized = np.zeros(self._working_size(*labels.shape), np.uint8)
        areas = np.bincount(labels.ravel())
        for object_id in sorted(objects_in(labels), key=lambda i: -areas[i]):  # small objects lie on top
            covered = self._antialiased(torch.from_numpy(labels == object_id).float()[None])[0]
            resized[(covered >= covered.max().clamp(1e-9, 0.5)).numpy()] = object_id
        return resized

    def encode(self, images: Tensor) -> Features:
        levels = self.vision_encoder.backbone((images - self.mean) / self.std).intermediate_hidden_states
        laterals = zip(self.vision_encoder.neck.convs[::-1], levels, strict=True)
        stride_4, stride_8, stride_16, stride_32 = (conv(level.permute(0, 3, 1, 2)) for conv, level in laterals)
        stride_16 = stride_16 + F.interpolate(stride_32, scale_factor=2.0)
        return Features(self.mask_decoder.conv_s0(stride_4), self.mask_decoder.conv_s1(stride_8), stride_16)

    def remember(self, features: Features, masks: Tensor, others: Tensor) -> MemoryFrame:
        image = features.stride_16.repeat_interleave(masks.shape[1], 0)
        encoded, _ = self.memory_encoder(image, _as_logits(masks.flatten(0, 1)[:, None]))
        return MemoryFrame(encoded.flatten(2).mT, self._positions(encoded).flatten(2).mT)

    def memorise(self, features: Features, masks: Tensor, others: Tensor, state: State | None) -> tuple[Any, State]:
        is_given = state is None
        state = state or State(masks.new_zeros(1, dtype=torch.long))
        if not self.uses_previous_image:
            return masks, state
        pointer, visible = state.sighting or self._sighting_of_given(features, masks)
        frame = self.remember(features, masks, others)
        tokens = frame.tokens + ~visible[:, None] * self.occlusion_spatial_embedding_parameter
        frame = self.memory_attention.store(frame._replace(tokens=tokens), features.stride_16.shape[-2:])
        if self.uses_reference and is_given:
            return frame, State(state.frames + 1, only_given=True, reference=pointer)
        most_recent = max(0, self.pointers - self.uses_reference)
        return frame, State(state.frames + 1, reference=state.reference, recent=(pointer, *state.recent)[:most_recent])

    def segment(self, features: Features, past: Past[Any]) -> tuple[Tensor, State]:
        image = features.stride_16
        if self.uses_previous_image:
            placed = image + 0.1 * self._positions(image)
            time_codes = self.memory_temporal_positional_encoding.flatten(1)
            image = self.memory_attention(placed, _bank(past), time_codes, self._pointers(past.state))
            logits, sighting = self._decode(features, image)
        else:  # no memory: the previous mask is the prompt for a still image
            image = (image + self.no_memory_embedding.view(-1, 1, 1)).repeat_interleave(past.previous.shape[1], 0)
            prompt = _as_logits(F.avg_pool2d(past.previous.flatten(0, 1)[:, None], 4))
            logits, sighting = self._decode(features, image, prompt)
        if self.training:  # the loss sees the mask whatever the verdict, which would cut its gradient
            logits = resize(logits.float()[:, None], [4 * side for side in logits.shape[-2:]])[:, 0]
        elif self.uses_previous_image:  # with a mask for its only prompt, it judges every object to be out of sight
            logits = logits.where(sighting.visible[..., None], ABSENT)
        return logits.unflatten(0, (len(features.stride_16), -1)), past.state._replace(sighting=sighting)

    def _decode(self, features: Features, image: Tensor, mask: Tensor | None = None) -> tuple[Tensor, Sighting]:
        """Of three masks for each object, the logits (B x K, H / 4, W / 4) of the one with the best predicted IoU."""
        count, prompts = len(image), self.prompt_encoder
        masks, ious, tokens, visibility = self.mask_decoder(
            image_embeddings=image,
            image_positional_embeddings=self._decoder_positions(image),
            sparse_prompt_embeddings=prompts.not_a_point_embed.weight.expand(count, 1, 2, -1),
            dense_prompt_embeddings=prompts.no_mask_embed.weight.view(-1, 1, 1)
            if mask is None
            else prompts.mask_embed(mask),
            multimask_output=True,
            high_resolution_features=[level.repeat_interleave(count // len(level), 0) for level in features[:2]],
        )
        best, visible = (torch.arange(count, device=image.device), ious[:, 0].argmax(1)), visibility[:, 0] > 0
        pointer = self.object_pointer_proj(tokens[:, 0][best]).where(visible, self.no_object_pointer)
        return masks[:, 0][best], Sighting(pointer, visible)

    def _positions(self, maps: Tensor) -> Tensor:
        """The sine code of each place, (1, channels, h, w). Each is kept for good, as a CUDA graph may read it."""
        if (key := (maps.shape[1:], maps.device)) not in self.position_codes:
            code = Sam2VideoPositionEmbeddingSine(maps.shape[1] // 2, normalize=True)
            with torch.inference_mode(False):  # training may use it too
                self.position_codes[key] = code((1, *maps.shape[1:]), maps.device, torch.float32).clone()
        return self.position_codes[key]

    def _decoder_positions(self, image: Tensor) -> Tensor:
        rows, columns = ((torch.arange(side, device=image.device) + 0.5) / side for side in image.shape[-2:])
        with torch.autocast(image.device.type, enabled=False):  # angles need more digits than bf16 has
            codes = self.shared_image_embedding(torch.cartesian_prod(rows, columns).flip(1))
        return codes.mT.unflatten(1, image.shape[-2:])[None]

    def _sighting_of_given(self, features: Features, masks: Tensor) -> Sighting:
        image, masks = features.stride_16.repeat_interleave(masks.shape[1], 0), masks.flatten(0, 1)[:, None]
        _, sighting = self._decode(features, image, self.mask_downsample(masks))
        visible = masks.amax((2, 3)) > 0
        return Sighting(sighting.pointer.where(visible, self.no_object_pointer), visible)

    def _pointers(self, state: State) -> Pointers | None:
        """Each pointer is cut into four tokens of the memory's width."""
        if not self.pointers:
            return None
        pointers = list(state.recent)
        ages = torch.arange(1, len(pointers) + 1, device=self.mean.device)
        if state.reference is not None:
            pointers.append(state.reference)
            ages = torch.cat([ages, state.frames])
        codes = self.temporal_positional_encoding_projection_layer(get_1d_sine_pe(ages / POINTER_AGE_UNIT, 256))
        return Pointers(
            torch.stack(pointers, 1).unflatten(2, (4, -1)).flatten(1, 2), codes.repeat_interleave(4, 0)[None]
        )

    def _working_size(self, height: int, width: int) -> tuple[int, int]:
        resolution = self.network.resolution
        if self.square:
            return resolution, resolution
        scale = resolution / min(height, width) / STRIDE
        return round(height * scale) * STRIDE, round(width * scale) * STRIDE

    def _antialiased(self, maps: Tensor) -> Tensor:
        return F.interpolate(maps[None], self._working_size(*maps.shape[1:]), mode="bilinear", antialias=True)[0]


def _bank(past: Past[MemoryFrame]) -> list[tuple[MemoryFrame, int]]:
    """Each frame with its time code. Those that are older than SAM's own memory share the oldest code."""
    later = [] if past.state.only_given else [past.previous, *reversed(past.kept)]
    bank = [(frame, min(age, OLDEST_TIME)) for age, frame in enumerate(later)]
    return bank if past.reference is None else [*bank, (past.reference, REFERENCE_TIME)]


def _as_logits(masks: Tensor) -> Tensor:
    return 20 * masks - 10
