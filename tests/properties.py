"""How hard the property tests try. `make test-deep` runs those marked `property` at a depth."""

import os

import pytest
from hypothesis import HealthCheck, settings

DEPTH = int(os.environ.get("TEST_DEPTH", "1"))

# The same few examples every time, so that CI never fails by chance.
settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
# New examples on every run. A failure prints the decorator that repeats it.
settings.register_profile("deep", settings.get_profile("quick"), derandomize=False, print_blob=True)


def examples(count, **more):
    """Hypothesis settings for a test that tries `count` examples in CI."""
    profile = settings.get_profile("deep" if DEPTH > 1 else "quick")
    return settings(profile, max_examples=count * DEPTH, **more)


def seeds(count):
    """Runs a test that makes its own random input once for each `seed`."""
    return pytest.mark.parametrize("seed", range(1, count * DEPTH + 1))
