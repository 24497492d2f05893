"""SAM 2.1 as an inference-only reference row. It needs the extra: pip install ".[sam]".

Try it with: snakemake table_sam --cores 8 --configfile examples/sam2.yaml
"""

from functools import cache
from typing import Any

import numpy as np
import torch
from transformers import Sam2VideoModel, Sam2VideoProcessor

from vos_core.data.masks import objects_in
from vos_core.models.hardware import find_device


@cache
def load(name: str) -> tuple[Any, Any]:
    model = Sam2VideoModel.from_pretrained(name, use_kernels=False)
    return model.to(find_device()).eval(), Sam2VideoProcessor.from_pretrained(name)


class Sam2:
    """An outside tracker is made once per video, and has this one method."""

    def __init__(self, name: str) -> None:
        self.model, self.processor = load(name)
        self.session = self.processor.init_video_session(inference_device=find_device())
        self.frames = 0

    @torch.inference_mode()
    def step(self, rgb: np.ndarray, given: np.ndarray | None) -> np.ndarray:
        size = rgb.shape[:2]
        if given is not None:
            ids = objects_in(given)
            masks = [given == object_id for object_id in ids]
            self.processor.add_inputs_to_inference_session(self.session, self.frames, ids, input_masks=masks)
        if not self.session.obj_ids:
            return np.zeros(size, np.uint8)
        pixels = self.processor(images=rgb, return_tensors="pt").pixel_values[0].to(find_device())
        output = self.model(self.session, frame_idx=self.frames, frame=pixels)
        self.frames += 1
        best, which = torch.nn.functional.interpolate(output.pred_masks, size, mode="bilinear")[:, 0].cpu().max(0)
        labels = np.array(output.object_ids, np.uint8)[which] * (best > 0).numpy()
        return labels if given is None else np.where(given > 0, given, labels)
