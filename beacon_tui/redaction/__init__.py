"""Takes secrets out of text, in linear time whatever a transcript holds."""

from beacon_index.model.text import MASK
from beacon_tui.redaction.redactor import Redactor

__all__ = ["MASK", "Redactor"]
