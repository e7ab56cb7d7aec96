"""Shell commands: their steps, and what each step is for."""
