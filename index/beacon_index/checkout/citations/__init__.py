"""What a lesson depends on, and whether a working tree still has it."""

from beacon_index.checkout.citations.checks import Checker, Finding, examine, record
from beacon_index.checkout.citations.forms import Citation, parse
from beacon_index.checkout.citations.tree import Tree, UnsureError, root_of

__all__ = [
    "Checker",
    "Citation",
    "Finding",
    "Tree",
    "UnsureError",
    "examine",
    "parse",
    "record",
    "root_of",
]
