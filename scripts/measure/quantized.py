"""How far a quantised base moves a trained reward model's scores.

    python -m scripts.measure.quantized PAIRS [--model ID] [--train-rows N] [--scored-rows N]

One adapter is trained on the NF4 base, and then scores other pairs on the full, int8 and NF4 base.
"""

import argparse
import json
import random
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scripts.checks.harness import merit


def write_pairs(path: Path, pairs: list[dict[str, Any]]) -> Path:
    path.write_text("".join(json.dumps(pair) + "\n" for pair in pairs))
    return path


def compare(scores: NDArray[np.float64], full: NDArray[np.float64]) -> dict[str, float]:
    """Both are [pairs, 2]: chosen, then rejected."""
    moves = np.abs(scores - full)
    prefers, full_prefers = (each[:, 0] > each[:, 1] for each in (scores, full))
    return {
        "mean_move": moves.mean(),
        "largest_move": moves.max(),
        "scores_std": scores.std(),
        "correlation": np.corrcoef(scores.ravel(), full.ravel())[0, 1],
        "same_winner": (prefers == full_prefers).sum(),
        "correct": prefers.sum(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", type=Path)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--train-rows", type=int, default=96)
    parser.add_argument("--scored-rows", type=int, default=40)
    options = parser.parse_args()

    read = merit("data", options.pairs.resolve())
    by_prompt = {json.dumps(pair["prompt"]): pair for pair in read if pair["chosen"] != pair["rejected"]}
    pairs = random.Random(42).sample(list(by_prompt.values()), options.train_rows + options.scored_rows)
    with tempfile.TemporaryDirectory() as scratch:
        train = write_pairs(Path(scratch, "train.jsonl"), pairs[: options.train_rows])
        scored = write_pairs(Path(scratch, "scored.jsonl"), pairs[options.train_rows :])
        adapter = Path(scratch, "adapter")
        flags = ["--quantize=nf4", "--epochs=1", "--val-fraction=0", "--batch-size=8", "--learning-rate=1e-3"]
        merit("train", "--model", options.model, "--data", train, "--out", adapter, *flags)
        scores = {}
        for kind in ("none", "int8", "nf4"):
            lines = merit("score", "--adapter", adapter, "--data", scored, f"--quantize={kind}")
            scores[kind] = np.array([[line["chosen"], line["rejected"]] for line in lines])
            figures = {
                key: round(float(value), 4) for key, value in compare(scores[kind], scores["none"]).items()
            }
            print(json.dumps({"base": kind, **figures}), flush=True)


if __name__ == "__main__":
    main()
