import errno

import pytest

from kernsift.experiments.limits import run_limited


def fail(error):
    yield None
    raise error


def test_a_full_disk_is_not_blamed_on_the_method():
    assert run_limited(fail, (OSError(errno.ENOENT, "No such file"),), 60).status.startswith("failed")
    with pytest.raises(OSError, match="No space"):
        run_limited(fail, (OSError(errno.ENOSPC, "No space left"),), 60)
