"""A case's scores by the methods that have only U-Nets."""

from itertools import combinations
from typing import NamedTuple

import torch
from torch import Tensor

from twin import unet
from twin.cohort import Case
from twin.scoring import Compiler, as_is, channels_last


class UNetScores(NamedTuple):
    ood_score: float
    prediction: float
    disagreement: float | None
    uncertainty: Tensor  # Padded like the case, and at the head's size where there is one.


def mean_pairwise_dice(votes: Tensor, classes: int) -> float:
    """Of [members, pixels] classes. A pair's Dice is a mean over the classes that either has."""
    votes = votes[:, votes.bool().any(dim=0)]
    masks = torch.stack([votes == label for label in range(1, classes)]).float()
    overlaps = masks @ masks.mT
    dices = []
    for a, b in combinations(range(len(votes)), 2):
        sizes = overlaps[:, a, a] + overlaps[:, b, b]
        present = (2 * overlaps[:, a, b] / sizes)[sizes > 0]
        dices.append(present.mean().item() if len(present) else 1)
    return sum(dices) / len(dices)


def likeliest(logits: Tensor) -> Tensor:
    return (logits > 0 if logits.shape[1] == 1 else logits.argmax(dim=1, keepdim=True)).byte()


class UNetScorer:
    """The networks are frozen. Each of `draws` is a pass; what precedes dropout runs only once."""

    def __init__(
        self,
        networks: list[unet.UNet],
        draws: list[unet.Dropout],
        batch: int = 8,
        compiler: Compiler = as_is,
    ) -> None:
        self.networks = networks
        self.draws = draws
        self.batch = batch
        self.read = compiler(self._read)

    @torch.inference_mode()
    def score(self, case: Case) -> UNetScores:
        first = self.networks[0]
        device = first.head.weight.device
        batches = zip(case.x.split(self.batch), case.frame.split(self.batch), strict=True)
        read = [self.read(channels_last(x.to(device)), frame.to(device)) for x, frame in batches]
        scores, heatmap, uncertainty, *votes = (torch.cat(part) for part in zip(*read, strict=True))
        score = scores.mean()
        if first.prototype is not None:
            score, uncertainty = 1 - (-score).exp(), 1 - (-uncertainty).exp()
        disagreement = None
        if votes:
            classes = max(first.head.out_channels, 2)
            disagreement = 1 - mean_pairwise_dice(torch.stack(votes).flatten(1), classes)
        return UNetScores(score.item(), heatmap.max().item(), disagreement, uncertainty)

    def _read(self, x: Tensor, frame: Tensor) -> list[Tensor]:
        """Each slice's score, the heatmap, the uncertainty, and an ensemble's members' classes."""
        found: list[unet.Detection] = []
        for network in self.networks:
            stem = network.stem(x)
            found += (network.rest(stem, dropout) for dropout in self.draws)
        mean = unet.mean_probabilities(each.logits for each in found)
        heatmap = (1 - mean[:, :1]) * frame
        if (squares := found[0].squares) is not None:
            return [unet.anomaly_scores(squares, frame), heatmap, unet.anomaly_map(squares)]
        entropy = unet.entropy(mean) * frame
        scores = entropy.sum((1, 2, 3)) / frame.sum((1, 2, 3))
        voters = found if len(self.networks) > 1 else []
        votes = [likeliest(each.logits) * frame.byte() for each in voters]
        return [scores, heatmap, entropy, *votes]
