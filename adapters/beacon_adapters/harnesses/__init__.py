"""How each harness is started and set up."""
