def bounded(limit: int, usual: int, most: int) -> int:
    """How many results to give. As in Beacon, a limit of 0 or less asks for the usual number."""
    return min(limit, most) if limit > 0 else usual
