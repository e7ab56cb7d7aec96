"""Plain text handling, light enough for the hook to import."""
