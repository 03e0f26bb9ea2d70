"""The assignment problem."""

import numpy as np
from lap import lapjv


def cheapest_pairs(costs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Gives the rows and the columns of as many pairs as there can be, at the least cost in all."""
    columns = lapjv(costs.astype(np.float64), extend_cost=True)[1] if costs.size else np.zeros(0, int)
    return np.flatnonzero(columns >= 0), columns[columns >= 0]
