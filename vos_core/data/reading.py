"""The settings that say what a mask means where its file leaves that open."""

import re
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator


class Reading(BaseModel):
    """With none set, a mask is read if it is unambiguous, and refused with a setting's name if not."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    threshold: int | None = Field(
        default=None, ge=1, le=255, description="For soft-edged binary masks: the least grey value of the object."
    )
    background: str | None = Field(
        default=None, description='The background of the masks: "#rrggbb", a grey value, black, white or transparent.'
    )
    value_255: Literal["void", "object"] | None = Field(default=None, description="What 255 (white) is in the masks.")
    palette: Literal["indices", "colours"] | None = Field(
        default=None, description="What tells the objects of a palette mask apart."
    )

    @field_validator("background", mode="before")
    @classmethod
    def _one_spelling(cls, given: Any) -> str | None:
        return None if given is None else background_name(str(given))

    @property
    def reading(self) -> Reading:
        """These settings alone, without those of a subclass."""
        return Reading(**self.model_dump(include=set(Reading.model_fields)))


PLAIN = Reading()


def background_name(text: str) -> str:
    """As "#rrggbb" or "transparent"."""
    text = {"black": "0", "white": "255"}.get(text.lower(), text.lower())
    if re.fullmatch(r"[0-9]{1,3}", text) and int(text) <= 255:
        return "#" + f"{int(text):02x}" * 3
    if re.fullmatch(r"#[0-9a-f]{6}|transparent", text):
        return text
    raise ValueError('give "#rrggbb" in quotes, a grey value from 0 to 255, black, white or transparent')


def setting_text(name: str, value: object) -> str:
    """For a message: as a data set's description has it, and as a command does."""
    value = f'"{value}"' if str(value).startswith("#") else value
    return f"`{name}: {value}` (--{name.replace('_', '-')} {value})"
