"""Which lessons answer a question. Standard library only, so that a hook starts quickly."""
