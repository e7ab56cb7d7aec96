"""The first wording of a lesson."""
