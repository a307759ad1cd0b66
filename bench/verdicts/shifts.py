"""Simulated faults of a scan [slices, height, width], each with a strength."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage

Volume = np.ndarray[Any, Any]
Random = np.random.Generator


def blur(image: Volume, sigma: float, _: Random) -> Any:
    return ndimage.gaussian_filter(image, (0, sigma, sigma))


def noise(image: Volume, sigma: float, random: Random) -> Any:
    return image + random.normal(0, sigma, image.shape)


def contrast(image: Volume, strength: float, _: Random) -> Any:
    return image ** (1 + strength)


def bias_field(image: Volume, strength: float, random: Random) -> Any:
    """The exponential of a random cubic, scaled to keep the mean."""
    z, y, x = np.meshgrid(*(np.linspace(-1, 1, n) for n in image.shape), indexing="ij", sparse=True)
    powers = [p for p in np.ndindex(4, 4, 4) if 0 < sum(p) <= 3]
    cubic = sum(random.uniform(-1, 1) * x**i * y**j * z**k for i, j, k in powers)
    biased = image * np.exp(strength * cubic)
    return biased * image.mean() / biased.mean()


def ghosting(image: Volume, share: float, random: Random) -> Any:
    """Two copies, a quarter of the image away along one axis."""
    axis = int(random.integers(1, 3))
    step = image.shape[axis] // 4
    ghosts = np.roll(image, step, axis) + np.roll(image, -step, axis)
    return (1 - share) * image + share * ghosts / 2


def low_resolution(image: Volume, strength: float, _: Random) -> Any:
    """Keeps 1 / (1 + strength) of k-space along both axes."""
    rows, columns = (abs(np.fft.fftfreq(n)) <= 0.5 / (1 + strength) for n in image.shape[1:])
    return abs(np.fft.ifft2(np.fft.fft2(image) * np.outer(rows, columns)))


def as_is(image: Volume, *_: object) -> Any:
    return image


class Shift(NamedTuple):
    change: Callable[[Volume, float, Random], Any]
    weakest: float
    strongest: float
    flips: bool = False

    def apply(self, image: Volume, mask: Volume, strength: float, seed: int) -> tuple[Any, Any]:
        changed = np.clip(self.change(image, strength, np.random.default_rng(seed)), 0, 1)
        return (changed[:, ::-1], mask[:, ::-1]) if self.flips else (changed, mask)


SHIFTS = {
    "blur": Shift(blur, 0.5, 8),
    "noise": Shift(noise, 0.01, 0.4),
    "contrast": Shift(contrast, 0.1, 4),
    "bias-field": Shift(bias_field, 0.2, 5),
    "ghosting": Shift(ghosting, 0.1, 0.9),
    "low-resolution": Shift(low_resolution, 0.5, 12),
    "flip": Shift(as_is, 1, 1, flips=True),
}
