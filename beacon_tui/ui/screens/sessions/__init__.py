"""Reading sessions, live or finished."""
