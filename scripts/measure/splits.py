"""Reading a data file as Merit does, splitting it by prompt, and judging scores on the part held out."""

import argparse
import json
import random
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scripts.checks.harness import merit

Row = dict[str, Any]
Floats = NDArray[np.float64]
RESAMPLES = 2000


def split_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("file")
    parser.add_argument("--map", help="as for merit data")
    parser.add_argument("--model", required=True)
    parser.add_argument("--held-out", type=int, required=True)
    return parser


def read_rows(file: str, mapping: str | None = None) -> list[Row]:
    return merit("data", Path(file).resolve(), *(["--map", mapping] if mapping else []))


def write_rows(path: Path, rows: list[Row]) -> Path:
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def by_prompt(rows: list[Row]) -> list[list[int]]:
    groups: dict[str, list[int]] = {}
    for at, row in enumerate(rows):
        groups.setdefault(json.dumps(row["prompt"]), []).append(at)
    return list(groups.values())


def split(rows: list[Row], size: int) -> tuple[list[Row], list[Row]]:
    """The rest, and whole prompts that have at most `size` rows between them."""
    groups = by_prompt(rows)
    random.Random(42).shuffle(groups)
    rest: list[Row] = []
    held_out: list[Row] = []
    for group in groups:
        (held_out if len(held_out) + len(group) <= size else rest).extend(rows[at] for at in group)
    return rest, held_out


def responses(row: Row) -> list[str]:
    return [row["chosen"], row["rejected"]] if "chosen" in row else [row["response"]]


def lengths(rows: list[Row]) -> Floats:
    return np.array([[len(text) for text in responses(row)] for row in rows], dtype=np.float64)


def figure(rows: list[Row], scores: Floats) -> Callable[[NDArray[np.intp]], float]:
    """Of some of the rows: the share of pairs that are right, or the Pearson correlation with the labels."""
    if "chosen" in rows[0]:
        return lambda at: float(np.mean(scores[at, 0] > scores[at, 1]))
    labels = np.array([row["value"] for row in rows])
    return lambda at: float(np.corrcoef(scores[at, 0], labels[at])[0, 1])


def loss(rows: list[Row], scores: Floats) -> float:
    """Bradley-Terry for pairs, or the mean squared error."""
    if "chosen" in rows[0]:
        return float(np.logaddexp(0, scores[:, 1] - scores[:, 0]).mean())
    return float(np.mean((scores[:, 0] - [row["value"] for row in rows]) ** 2))


def with_interval(rows: list[Row], scores: Floats, less: Floats | None = None) -> str:
    """The figure, or its lead over that of `less`. Whole prompts are resampled, as their rows go together."""
    ours, theirs = figure(rows, scores), (lambda _: 0.0) if less is None else figure(rows, less)
    groups, draws = by_prompt(rows), random.Random(0)
    samples = [np.concatenate(draws.choices(groups, k=len(groups))) for _ in range(RESAMPLES)]
    low, high = np.percentile([ours(at) - theirs(at) for at in samples], [2.5, 97.5])
    every = np.arange(len(rows))
    return f"{ours(every) - theirs(every):.3f} ({low:.3f} to {high:.3f})"
