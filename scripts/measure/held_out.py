"""Train Merit, and PEFT or TRL with the same settings, on one split of a data file.

python -m scripts.measure.held_out FILE --model ID --held-out N --out FOLDER [--map ...] [--settings S]

Rows are split by prompt. The figure is the accuracy on pairs, or the Pearson correlation with scores.
"""

from pathlib import Path

import numpy as np

from scripts.checks.harness import merit
from scripts.measure.long_runs import train_once
from scripts.measure.peers import Settings, peer_scores
from scripts.measure.splits import lengths, read_rows, split, split_parser, with_interval, write_rows


def main() -> None:
    parser = split_parser(__doc__)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--settings", type=Settings.parse, help="EPOCHS:RATE:TARGETS; default: Merit's own")
    options = parser.parse_args()

    train, held_out = split(read_rows(options.file, options.map), options.held_out)
    folder = options.out.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    adapter = folder / "adapter"
    flags = ["--model", options.model, *(options.settings.flags() if options.settings else [])]
    used = train_once(adapter, *flags, "--data", write_rows(folder / "train.jsonl", train))
    lines = merit("score", "--adapter", adapter, "--data", write_rows(folder / "held-out.jsonl", held_out))
    ours = np.array([[line[key] for key in ("score", "chosen", "rejected") if key in line] for line in lines])
    settings = Settings(used["epochs"], used["learningRate"], used["targetModules"])
    if options.settings not in (None, settings):
        parser.error(f"{folder} holds a run with {settings}. Choose another --out.")
    print(f"{len(train)} rows trained on, and {len(held_out)} held out, with {settings}")
    print(f"| Length | {with_interval(held_out, lengths(held_out))} |")
    print(f"| Merit | {with_interval(held_out, ours)} |")
    print(f"| Merit less length | {with_interval(held_out, ours, lengths(held_out))} |", flush=True)
    theirs = peer_scores(options.model, settings, train, held_out)
    print(f"| The peer | {with_interval(held_out, theirs)} |")
    print(f"| Merit less the peer | {with_interval(held_out, ours, theirs)} |")


if __name__ == "__main__":
    main()
