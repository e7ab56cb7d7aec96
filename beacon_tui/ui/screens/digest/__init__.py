"""The digest of a day or a range, and the walk through its sessions."""
