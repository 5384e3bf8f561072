"""How often the ordinary bootstrap draws each unit."""

import numpy as np
from scipy.special import pdtr

from auditor.arrays import Array, compiled

# A Poisson count with mean 1, less 1, for each value of 16 random bits.
POISSON = pdtr(np.arange(20), 1).searchsorted((np.arange(2**16) + 0.5) / 2**16).astype(np.int8) - 1
MOST = int(POISSON.max()) + 1


@compiled
def _next(state: np.uint64) -> np.uint64:
    """Marsaglia's xorshift, inline: a call into NumPy's generator costs more than all the rest."""
    state ^= state << np.uint64(13)
    state ^= state >> np.uint64(7)
    return state ^ state << np.uint64(17)


@compiled
def resample_counts(seed: np.uint64, starts: Array, width: int, poisson: Array) -> Array:
    """Each unit's counts less 1, when each stratum is resampled at its own size.

    Poisson counts are multinomial, given their total. They stay so when draws are added or taken
    away at random, and few need to be. `width` is a multiple of 4.
    """
    table, state, bits = np.empty((starts[-1], width), np.int8), seed, np.uint64(16)
    for stratum in range(len(starts) - 1):
        own, excess = table[starts[stratum] : starts[stratum + 1]], np.zeros(width, np.int32)
        for unit in range(len(own)):
            counts = own[unit]
            for four in range(np.uint64(width // 4)):
                state = _next(state)
                mixed = state * np.uint64(0x2545F4914F6CDD1D)  # Vigna's, to hide its linearity
                for part in range(np.uint64(4)):
                    counts[np.uint64(4) * four + part] = poisson[np.uint16(mixed >> bits * part)]
            for b in range(np.uint64(width)):
                excess[b] += counts[b]
        for b in range(width):
            while excess[b]:
                state = _next(state)
                drawn = (state >> np.uint64(28)) * np.uint64(len(own)) >> np.uint64(36)
                # A unit loses a draw in proportion to how many it has.
                if excess[b] < 0 or state % np.uint64(MOST) < own[drawn, b] + 1:
                    step = np.sign(excess[b])
                    own[drawn, b], excess[b] = own[drawn, b] - step, excess[b] - step
    return table.ravel()


@compiled
def repeated(times: Array) -> Array:
    """Each place, so many times, without the branch of `np.repeat` that is hard to guess."""
    taken, end = np.empty(times.sum() + 4, np.intp), np.uint64(0)
    for place in range(len(times)):
        for more in range(np.uint64(4)):
            taken[end + more] = place
        for more in range(4, times[place]):
            taken[end + np.uint64(more)] = place
        end += np.uint64(times[place])
    return taken[:end]
