"""What a weights file says of itself, read without torch."""

import json
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from vos_core.errors import InputError
from vos_core.files import check_format


def read_model_settings(path: Path) -> dict[str, Any]:
    fix = "Give a weights.safetensors from one of a study's training folders."
    try:
        with safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
    except (OSError, SafetensorError) as error:
        raise InputError(f"{path} is not a safetensors file ({error}). {fix}") from None
    if "model" not in metadata:
        raise InputError(f"{path} does not say which model it holds. {fix}")
    check_format(metadata.get("format"), path)
    settings: dict[str, Any] = json.loads(metadata["model"])
    return settings
