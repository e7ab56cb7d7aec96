"""Takes secrets out of what is already stored. Nothing else rewrites stored text."""
