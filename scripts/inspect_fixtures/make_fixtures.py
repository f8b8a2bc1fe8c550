"""Writes tests/fixtures/inspect/scipy.json: made-up rows, and what SciPy and NumPy make of them.

Run from the repository's root: python -m scripts.inspect_fixtures.make_fixtures
"""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]
Statistics = Callable[[Indices], list[float]]

OUTPUT = Path("tests/fixtures/inspect/scipy.json")
PROMPTS = 50
RESAMPLES = 10_000
TRAINING_MEAN = 2.75


def with_differences(contests: list[tuple[Any, Any]]) -> list[float]:
    return [float(value) for model, baseline in contests for value in (model, baseline, model - baseline)]


def summarize(prompts: Indices, statistics: Statistics, random: np.random.Generator) -> dict[str, Any]:
    """The statistics, their intervals when whole prompts are drawn, and their values on one resample."""
    rows_of = [np.flatnonzero(prompts == prompt) for prompt in range(PROMPTS)]
    interval = scipy.stats.bootstrap(
        (np.arange(PROMPTS),),
        lambda drawn: np.array(statistics(np.concatenate([rows_of[prompt] for prompt in drawn]))),
        n_resamples=RESAMPLES,
        method="percentile",
        vectorized=False,
        rng=random,
    ).confidence_interval
    drawn = random.integers(len(prompts), size=len(prompts))
    return {
        "prompts": prompts.tolist(),
        "values": statistics(np.arange(len(prompts))),
        "intervals": np.column_stack(interval).tolist(),
        "weights": np.bincount(drawn, minlength=len(prompts)).tolist(),
        "weightedValues": statistics(drawn),
    }


def scored_case(prompts: Indices, random: np.random.Generator) -> dict[str, Any]:
    """Errors and labels are shared within a prompt, so resampling rows would give other intervals."""
    count = len(prompts)
    labels = np.round(3 + random.normal(size=PROMPTS)[prompts] + 0.5 * random.normal(size=count))
    scores = np.round(
        labels + 0.8 * random.normal(size=PROMPTS)[prompts] + 0.2 * random.normal(size=count), 1
    )
    lengths = np.round(30 + 3 * labels + random.uniform(-12, 12, size=count))

    def statistics(rows: Indices) -> list[float]:
        label, score, length = labels[rows], scores[rows], lengths[rows]
        errors = (np.mean((score - label) ** 2), np.mean((TRAINING_MEAN - label) ** 2))
        methods = (scipy.stats.pearsonr, scipy.stats.spearmanr)
        return with_differences([errors, *((f(score, label)[0], f(length, label)[0]) for f in methods)])

    return {
        "labels": labels.tolist(),
        "scores": scores.tolist(),
        "lengths": lengths.tolist(),
        "trainingMean": TRAINING_MEAN,
        "percentiles": np.percentile(scores, np.arange(101)).tolist(),
        "places": [
            [s, scipy.stats.percentileofscore(scores, s, "mean") / 100] for s in (-9, 1.25, 3, 4.1, 99)
        ],
        "lengthCorrelation": scipy.stats.spearmanr(lengths, scores)[0],
        **summarize(prompts, statistics, random),
    }


def pair_case(prompts: Indices, random: np.random.Generator) -> dict[str, Any]:
    count = len(prompts)
    scores: Floats = np.round(0.5 * random.normal(size=(count, 2)), 1)
    scores[:, 0] += np.round(0.7 + random.normal(size=PROMPTS)[prompts])
    lengths = random.integers(5, 12, size=(count, 2))

    longer = np.heaviside(lengths[:, 0] - lengths[:, 1], 0.5)
    baseline = max(longer, 1 - longer, key=np.mean)

    def statistics(rows: Indices) -> list[float]:
        return with_differences([(np.mean(scores[rows, 0] > scores[rows, 1]), np.mean(baseline[rows]))])

    margins = scores[:, 0] - scores[:, 1]
    return {
        "scores": scores.tolist(),
        "lengths": lengths.tolist(),
        "ties": int(np.sum(margins == 0)),
        "meanConfidence": np.mean(scipy.special.expit(np.abs(margins))),
        **summarize(prompts, statistics, random),
    }


def main() -> None:
    random = np.random.default_rng(42)
    prompts = random.permutation(np.repeat(np.arange(PROMPTS), random.integers(1, 8, size=PROMPTS)))
    cases = {"scored": scored_case(prompts, random), "pair": pair_case(prompts, random)}
    OUTPUT.write_text(json.dumps({"scipy": scipy.__version__, **cases}) + "\n")


if __name__ == "__main__":
    main()
