"""Keep users' text as text where Streamlit renders Markdown."""

import re

_PUNCTUATION = re.compile(r"([!-/:-@\[-`{-~])")
# Streamlit finds bare addresses, :emoji: and arrows after unescaping; a word joiner hides them.
_AUTOMATIC = re.compile(r"(?<=www)(?=\.)|(?<=[:@])(?=\S)|(?<=-)(?=[->])|(?<=<)(?=-)", re.IGNORECASE)


def escape(text: object) -> str:
    """Markdown that shows `text` as typed: no links, images, formulas, colours or emphasis."""
    escaped = _PUNCTUATION.sub(r"\\\1", _AUTOMATIC.sub("\u2060", str(text)))
    return "  \n".join(line.strip() for line in escaped.splitlines())
