"""How near the estimate comes to a run's time, and what the frozen layers' cache saves.

python -m scripts.measure.timing PAIRS
"""

import json
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from math import ceil
from pathlib import Path

from scripts.checks.harness import ROOT

SAMPLES = ROOT / "public" / "samples"
ENCODER, DECODER = "sentence-transformers/all-MiniLM-L6-v2", "HuggingFaceTB/SmolLM2-135M-Instruct"


def measure(name: str, out: Path, model: str, data: Path, *flags: str) -> None:
    command = [
        "npm",
        "run",
        "-s",
        "merit",
        "--",
        "train",
        f"--model={model}",
        f"--data={data}",
        f"--out={out}",
    ]
    said = subprocess.run([*command, *flags], cwd=ROOT, capture_output=True, text=True, check=True).stderr
    (estimate,) = re.findall(r"(?:About|Up to) (.*?) and", said)
    last = max(out.glob("merit-run/checkpoints/*/state.json"))
    epochs: dict[int, float] = defaultdict(float)
    for line in map(json.loads, (out / "metrics.jsonl").read_text().splitlines()):
        if "loss" in line:
            epochs[ceil(line["epoch"])] += line["seconds"]
    took, each = json.loads(last.read_text())["seconds"], ", ".join(f"{x:.2f}" for x in epochs.values())
    print(f"{name}: estimated {estimate}, took {took:.1f} s; its epochs' steps took {each} s", flush=True)


def main() -> None:
    pairs = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as scratch:
        few = Path(scratch, "few.json")
        few.write_text(json.dumps(json.loads(pairs.read_text())[:8]))
        cached = (DECODER, few, "--val-fraction=0", "--epochs=2")
        cases: dict[str, tuple[str, Path, list[str]]] = {
            "starter, pairwise": ("starter", SAMPLES / "pairs.jsonl", []),
            "starter, SFT": ("starter", SAMPLES / "demonstrations.jsonl", []),
            "starter, DPO": ("starter", SAMPLES / "pairs.jsonl", ["--objective=dpo"]),
            "starter, GRPO": ("starter", SAMPLES / "prompts.jsonl", ["--reward=sample", "--max-steps=4"]),
            "MiniLM, pairwise": (ENCODER, pairs, ["--max-steps=6", "--val-fraction=0"]),
            "SmolLM2, pairwise": (DECODER, pairs, ["--max-steps=2", "--batch-size=4", "--val-fraction=0"]),
            "SmolLM2, top 4 layers": (*cached[:2], [*cached[2:], "--top-layers=4"]),
            "SmolLM2, head only": (*cached[:2], [*cached[2:], "--top-layers=0"]),
        }
        for index, (name, (model, data, flags)) in enumerate(cases.items()):
            measure(name, Path(scratch, str(index)), model, data, *flags)


if __name__ == "__main__":
    main()
