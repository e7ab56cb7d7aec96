"""From the stores that harnesses write to the history: discover, read, redact, merge, commit."""
