"""The workstation. The only package that imports Textual."""

import os

# A key is often painted in two frames, and at Textual's own 60 a second the second one waits.
os.environ.setdefault("TEXTUAL_FPS", "240")
