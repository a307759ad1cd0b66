"""Score files for the tests of vqood-eval."""

import numpy as np
import pandas as pd
from scipy import stats

HOME = ("--in-distribution", "home")


def make_scores(count=203, seed=0):
    """The stranger a case, the worse its prediction and its Dice."""
    rng = np.random.default_rng(seed)
    collection = rng.choice(["home", "coil", "blur"], count, p=[0.6, 0.2, 0.2])
    score = rng.normal(size=count) + 2 * (collection == "coil") + (collection == "blur")
    label = rng.integers(2, size=count)
    logit = 2 * label - 1 + rng.normal(size=count) * np.exp(score / 2)
    return pd.DataFrame(
        {
            "case": [f"case-{i}" for i in range(count)],
            "collection": collection,
            "label": label,
            "prediction": stats.logistic.cdf(logit).round(2),
            "dice": stats.logistic.cdf(2 - score + rng.normal(size=count)).round(2),
            "perceptual": np.exp(score + rng.normal(size=count)).round(6),
            "ood_score": score.round(6),
            "verdict": np.where(score > 1.6, "out-of-distribution", "in-distribution"),
        }
    )


def write(path, content):
    """Writes a data frame, text or bytes."""
    if isinstance(content, pd.DataFrame):
        content = content.to_csv(index=False)
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path
