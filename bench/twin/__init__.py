"""vqood's networks, losses and scores in PyTorch: the tests' oracle and the benchmarks' baseline.

Images, frames and regions are [slices, channels, height, width]. A frame is 1 on the image and 0 on
its padding.
"""

from twin.cohort import Case, Task, case_names, read_case
from twin.detector import Detector
from twin.losses import VqVaeLoss, detector_loss, vqvae_loss
from twin.model_file import load_detector, load_vqvae, save_weights
from twin.scoring import Scorer, Scores
from twin.vqvae import VqVae

__all__ = [
    "Case",
    "Detector",
    "Scorer",
    "Scores",
    "Task",
    "VqVae",
    "VqVaeLoss",
    "case_names",
    "detector_loss",
    "load_detector",
    "load_vqvae",
    "read_case",
    "save_weights",
    "vqvae_loss",
]
