"""A trace as rows: what is loaded, what each event is, and what is folded or filtered away.

Nothing here draws or changes in place, so the work on a long trace can be done on another thread.
"""
