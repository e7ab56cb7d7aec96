"""What can be registered in a harness's files: each kind finds, adds and removes its own part."""
