"""One module for each view and dialog, with its styles beside it."""
