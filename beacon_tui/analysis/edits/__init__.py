"""What a session changed in files."""
