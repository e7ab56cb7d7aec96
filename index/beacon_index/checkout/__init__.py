"""What is read from a working copy: git, project identity and citations."""
