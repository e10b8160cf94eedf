import os

import pytest


def need(available, reason):
    """Skip for want of a system peer, except in CI, where everything must run."""
    if not available:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
