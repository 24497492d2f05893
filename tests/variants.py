"""Every architecture that the settings can ask for."""

import pytest

from tests.micro import model_settings

VARIANTS = [
    pytest.param(model_settings(method, cues, options, head_start=head_start), id=f"{method}-{cues}-{label}")
    for method, cues, options in [
        ("masktrack", "M", {}),
        ("masktrack", "M+I", {}),
        ("masktrack", "M+I+Ref", {}),
        ("masktrack", "M+I+Ref", {"previous_image": "difference", "colour_maps": True}),
        ("feelvos", "M+I", {}),
        ("feelvos", "M+I+Ref", {}),
        ("stm", "M+I", {"other_masks": True}),
        ("stm", "M+I+Ref", {}),
        ("stm", "M+I+Ref", {"memory_encoder": "light"}),
        ("stm", "M+I+Ref", {"memory_encoder": "light", "reads": "separate"}),
        ("stm", "M+I+Ref", {"shared_keys": False, "affinity": "l2", "sensory": 8}),
    ]
    for head_start in (False, True)
    for label in ["-".join([*map(str, options.values()), "head_start" if head_start else "paper"])]
]

# Apart from the others, since here objects do affect each other.
MODERN_PARTS = dict(shared_keys=True, affinity="l2", top_k=5, sensory=8, joint_objects=True, other_masks=True)
MODERN_STM = model_settings("stm", options=MODERN_PARTS, head_start=True)
