"""The neighbours signal for one session, in plain Python."""

import math
from collections import Counter

import numpy as np


def plain_neighbours(table, clicks):
    totals = Counter()
    for age, click in enumerate(reversed(clicks)):
        for row, strength in table[click].tolist() if 0 <= click < len(table) else ():
            if strength and row not in clicks:
                totals[row] += strength * 0.6**age
    strongest = sorted(totals, key=lambda row: (-np.float32(totals[row]), row))[:32]
    return {row: math.log1p(40 * totals[row]) for row in strongest}
