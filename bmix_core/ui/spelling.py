"""The dashboard's words for the options that errors name. Your data adds its own controls'."""

from typing import Any

from bmix_core.ui.kinds import Choice
from bmix_core.ui.links.settings import FIELDS, SETTINGS

_SETTING_OF = {field: name for name, field in FIELDS.items()} | {
    "method": "method",
    "fdr": "fdr",
    "n_replicates": "replicates",
}
_LABELS = {option: SETTINGS[name].label for option, name in _SETTING_OF.items()} | {
    "traits": "Traits",
    "prior": "Prior",
}


def as_control(option: str, value: Any = None) -> str:
    """The dashboard's `Spelling`: a control's label, and nothing for an option that has none."""
    label = _LABELS.get(option)
    if label is None:
        return ""
    if value is None or value is True:
        return f"“{label}”"
    if option in _SETTING_OF and isinstance(codec := SETTINGS[_SETTING_OF[option]].codec, Choice):
        value = codec.labels.get(value, value)
    return f"set “{label}” to {value}"
