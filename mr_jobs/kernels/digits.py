"""Scores as users get them, in every output form: to ten significant digits."""

import numpy as np

from mrlink.mr_jobs.core.arrays import Array
from mrlink.mr_jobs.kernels.instructions import larger, smaller
from mrlink.mr_jobs.kernels.jit import brief

_DIGITS = 10  # 36 bits hold a little more
_LOWEST, _HIGHEST = -300, 308
_DECADES = np.array([float(f"1e{exponent}") for exponent in range(_LOWEST, _HIGHEST + 1)])
_LOG_2 = 0.30102999566398120


@brief
def to_ten_digits(scores: Array, result: Array) -> None:
    for i in range(len(scores)):
        score = abs(scores[i])
        # The binary exponent gives the decade, or the one below it.
        decade = int(np.floor(((np.float64(score).view(np.int64) >> 52) - 1023) * _LOG_2))
        decade = smaller(larger(decade, _LOWEST - 1), _HIGHEST - 1)
        decade += score >= _DECADES[decade + 1 - _LOWEST]
        shift = smaller(_DIGITS - 1 - decade, _HIGHEST)
        power = _DECADES[abs(shift) - _LOWEST]
        result[i] = np.rint(scores[i] * power) / power if shift >= 0 else np.rint(scores[i] / power) * power
