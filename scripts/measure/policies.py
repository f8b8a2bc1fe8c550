"""The table of docs/policies.md: each way of improving the starter, by its true reward on held-out prompts.

python -m scripts.measure.policies [--seeds 1 2 3]

Every policy starts from the bare starter, with default settings. Intervals are 95%, over prompts.
"""

import argparse
import json
import statistics
import tempfile
from pathlib import Path
from typing import Any

from scipy.stats import ttest_1samp

from scripts.checks.harness import ROOT, merit

SAMPLES = ROOT / "public" / "samples"
HELD_OUT = 50


def margin(values: list[float]) -> float:
    low, high = ttest_1samp(values, 0).confidence_interval()
    return float(high - low) / 2


def report(name: str, rewards: list[float], base: list[float]) -> None:
    gains = [after - before for after, before in zip(rewards, base, strict=True)]
    gain = f"{statistics.mean(gains):+.2f} ± {margin(gains):.2f}" if any(gains) else ""
    print(f"| {name} | {statistics.mean(rewards):.2f} ± {margin(rewards):.2f} | {gain} |", flush=True)


def measure(folder: Path, seeds: list[int]) -> None:
    prompts = (SAMPLES / "prompts.jsonl").read_text().splitlines()
    train, held_out, reward = folder / "train.jsonl", folder / "held-out.jsonl", folder / "reward"
    train.write_text("\n".join(prompts[:-HELD_OUT]))
    held_out.write_text("\n".join(prompts[-HELD_OUT:]))
    unseen = {json.loads(line)["prompt"] for line in prompts[-HELD_OUT:]}
    for path in (train, *(SAMPLES / f"{name}.jsonl" for name in ("scored", "pairs", "demonstrations"))):
        assert not any(json.dumps(prompt) in path.read_text() for prompt in unseen), path

    def pools(*flags: str | Path) -> list[list[dict[str, Any]]]:
        return [line["candidates"] for line in merit("best-of", "--data", held_out, *flags)]

    def true_rewards(*policy: str | Path) -> list[float]:
        sampled = pools(*policy, "--reward=sample", "--n=4")
        return [statistics.mean(candidate["score"] for candidate in pool) for pool in sampled]

    def trained(name: str, data: Path, *flags: str | Path) -> list[float]:
        merit("train", "--model=starter", "--data", data, "--out", folder / name, *flags)
        return true_rewards("--adapter", folder / name)

    merit("train", "--model=starter", "--data", SAMPLES / "scored.jsonl", "--out", reward)
    base = true_rewards("--model=starter")
    report("Base", base, base)
    report("SFT", trained("sft", SAMPLES / "demonstrations.jsonl"), base)
    picks = pools("--reward", reward, "--judge=sample", "--n=8")
    report("Best-of-8", [pool[0]["judge_score"] for pool in picks], base)
    report("DPO", trained("dpo", SAMPLES / "pairs.jsonl", "--objective=dpo"), base)
    for objective in ("grpo", "ppo"):
        for seed in seeds:
            flags = [f"--objective={objective}", f"--reward={reward}", f"--seed={seed}"]
            report(f"{objective.upper()}, seed {seed}", trained(f"{objective}-{seed}", train, *flags), base)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    with tempfile.TemporaryDirectory() as folder:
        measure(Path(folder), parser.parse_args().seeds)


if __name__ == "__main__":
    main()
