"""Deep SORT's constant-velocity filter, stepped by real time."""

import numpy as np

REFERENCE_RATE = 30.0
"""The published noise is per frame. It is taken to mean frames at this rate."""
GATE = 9.4877
"""The squared Mahalanobis distance that 95% of true measurements stay under."""


def _measured(box: np.ndarray) -> np.ndarray:
    """Converts boxes to what the filter measures: centre x, centre y, width over height, and height."""
    x1, y1, x2, y2 = box.tolist()
    height = max(y2 - y1, 1e-3)
    return np.array([(x1 + x2) / 2, (y1 + y2) / 2, max(x2 - x1, 1e-3) / height, height])


def _variance(height: float, share: float, aspect: float) -> np.ndarray:
    return np.square([share * height, share * height, aspect, share * height])


class BoxFilter:
    """The four measured values and their velocities. They are independent, so each has a 2x2 covariance."""

    def __init__(self, box: np.ndarray) -> None:
        self.value = _measured(box)
        self.velocity = np.zeros(4)
        self._value_variance = _variance(self.value[3], 1 / 10, 1e-2)
        self._velocity_variance = _variance(self.value[3], 1 / 16, 1e-5)
        self._covariance = np.zeros(4)

    def box(self, seconds_on: float = 0.0) -> np.ndarray:
        x, y, aspect, height = (self.value + self.velocity * (seconds_on * REFERENCE_RATE)).tolist()
        across, down = max(aspect * height, 1.0) / 2, max(height, 1.0) / 2
        return np.array([x - across, y - down, x + across, y + down])

    @property
    def pixels_a_second(self) -> tuple[float, float]:
        """The velocity of the box's centre."""
        x, y = (self.velocity[:2] * REFERENCE_RATE).round(1).tolist()
        return x, y

    def predict(self, seconds: float) -> None:
        steps = seconds * REFERENCE_RATE
        height = self.value[3]
        self.value += steps * self.velocity
        self._value_variance += 2 * steps * self._covariance + steps**2 * self._velocity_variance
        self._covariance += steps * self._velocity_variance
        self._value_variance += steps * _variance(height, 1 / 20, 1e-2)
        self._velocity_variance += steps * _variance(height, 1 / 160, 1e-5)

    def update(self, box: np.ndarray) -> None:
        error = _measured(box) - self.value
        spread = self._spread()
        value_gain = self._value_variance / spread
        velocity_gain = self._covariance / spread
        self.value += value_gain * error
        self.velocity += velocity_gain * error
        self._velocity_variance -= velocity_gain * self._covariance
        self._value_variance *= 1 - value_gain
        self._covariance *= 1 - value_gain

    def update_velocity(self, velocity: np.ndarray, gain: float) -> None:
        """Moves the centre's velocity towards a measured one, which is in pixels a second."""
        self.velocity[:2] += gain * (velocity / REFERENCE_RATE - self.velocity[:2])

    def distances(self, boxes: np.ndarray) -> np.ndarray:
        """Gives the squared Mahalanobis distances."""
        return ((np.array([_measured(box) for box in boxes]) - self.value) ** 2 / self._spread()).sum(1)

    def _spread(self) -> np.ndarray:
        return self._value_variance + _variance(self.value[3], 1 / 20, 1e-1)
