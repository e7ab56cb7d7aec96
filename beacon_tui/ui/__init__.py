"""The workstation. The only package that imports Textual."""
