"""The way that repset compiles does not reach a user's own Numba code."""

import numba
import numpy as np
import pytest
from numba.core import codegen
from numba.extending import register_jitable

from repset.runtime.compiling import step


@register_jitable
def share(values):
    return max(values[0], 1.0) / values[1]


def test_users_code_keeps_numbas_own_rules_and_optimiser():
    ours = step(lambda values: share(values))
    ours.compile((numba.float64[::1],))
    users = numba.njit(lambda values: np.full(2, share(values)))

    assert users(np.array([6.0, 2.0])).tolist() == [3, 3]
    with pytest.raises(ZeroDivisionError):
        users(np.zeros(2))
    [[own], [theirs]] = (each.overloads.values() for each in (ours, users))
    assert type(theirs.library) is codegen.JITCodeLibrary is not type(own.library)
