"""A smooth, symmetric curve through an arch's contact points, seen from above in jaw coordinates.

A form is four numbers: how far forward its apex lies, and its half-width at three depths behind the apex. The squared
half-width is a conic in the depth, plus one term that squares off or tapers the front.
"""

import numpy as np

from cuspid_shared.fdi import Arch

DEPTHS_MM = np.array([6.0, 18.0, 36.0])
MEAN_FORMS: dict[Arch, np.ndarray] = {  # through the mean crowns
    "upper": np.array([17.0, 14.8, 20.3, 25.3]),
    "lower": np.array([13.9, 13.9, 19.6, 24.5]),
}
_FRONT_MM = 10.0
_TERMS_OF_WIDTHS = np.linalg.inv([DEPTHS_MM, DEPTHS_MM**2, DEPTHS_MM * np.exp(-DEPTHS_MM / _FRONT_MM)])
# How firmly a fit holds to the mean form: hardly at all in place and size, more in proportions.
_PRIOR = np.array([[0.01, 0, 0, 0], [0, 0, 0.1, 0], [0, 1.0, -0.72, 0], [0, 0, 0.6, -0.6]])


def beside(form: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How far `points` (..., N, 3) lie outside the `form` (..., 4), and its outward normals (..., N, 3) there."""
    linear, square, front = np.moveaxis((form[..., 1:] ** 2 @ _TERMS_OF_WIDTHS)[..., None], -2, 0)
    x, depth = points[..., 0], form[..., :1] - points[..., 2]
    behind = np.maximum(depth, 0)  # ahead of the apex, the curve goes on as its own tangent
    front = front * np.exp(-behind / _FRONT_MM)
    widening = linear + 2 * square * behind + front * (1 - behind / _FRONT_MM)
    length = np.hypot(2 * x, widening)
    outside = (x**2 - depth * (linear + square * behind + front)) / length
    return outside, np.stack([2 * x / length, np.zeros_like(length), widening / length], axis=-1)


def leftward(normals: np.ndarray) -> np.ndarray:
    """The directions along the arch, from the patient's right to their left, where it has these normals (..., 3)."""
    return normals[..., ::-1] * (1, 0, -1)


def fit(arch: Arch, points: np.ndarray) -> np.ndarray:
    """The form nearest to contact points (N, 3). The mean form settles whatever a few teeth leave open."""
    form, nudges = MEAN_FORMS[arch], np.vstack([np.zeros(4), 1e-5 * np.eye(4)])
    for _ in range(4):
        tried = form + nudges
        misses = np.hstack([beside(tried, points)[0], (tried - MEAN_FORMS[arch]) @ _PRIOR.T])
        step = np.linalg.lstsq((misses[1:] - misses[0]).T / 1e-5, -misses[0], rcond=None)[0]
        form = form + step.clip(-3, 3)
    return form
