"""The workstation. The only package that imports Textual."""

import os

# A key is often painted in two frames, and at Textual's own 60 a second the second one waits.
# Textual reads the variable on import. The programs that we start should not inherit it.
if "TEXTUAL_FPS" not in os.environ:
    os.environ["TEXTUAL_FPS"] = "240"
    import textual.constants  # noqa: F401

    del os.environ["TEXTUAL_FPS"]
