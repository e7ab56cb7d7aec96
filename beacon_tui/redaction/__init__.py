"""Takes secrets out of text, in linear time whatever a transcript holds."""

from beacon_index.model.text import MASK
from beacon_tui.redaction.redactor import Redactor

RULES_VERSION = 2
"""Raise it when the rules find more, and `doctor` looks again at what is stored."""

__all__ = ["MASK", "RULES_VERSION", "Redactor"]
