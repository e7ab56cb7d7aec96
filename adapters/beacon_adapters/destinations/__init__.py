"""One module per place that lessons go."""
