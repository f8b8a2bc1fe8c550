"""Compare settings in PyTorch, without looking at the rows that `held_out` reports on.

python -m scripts.measure.choose_settings FILE --model ID --held-out N --development N --settings S...

A setting is EPOCHS:RATE:TARGETS, as in 2:0.002:query,value. The development rows are drawn from the rows
that `held_out` trains on.
"""

from scripts.measure.peers import Settings, peer_scores
from scripts.measure.splits import lengths, loss, read_rows, split, split_parser, with_interval


def main() -> None:
    parser = split_parser(__doc__)
    parser.add_argument("--development", type=int, required=True)
    parser.add_argument("--settings", nargs="+", type=Settings.parse, required=True)
    options = parser.parse_args()

    rest, _ = split(read_rows(options.file, options.map), options.held_out)
    train, development = split(rest, options.development)
    print(f"{len(train)} rows to train on, and {len(development)} to choose by")
    print(f"| Length | {with_interval(development, lengths(development))} |", flush=True)
    for settings in options.settings:
        scores = peer_scores(options.model, settings, train, development)
        figures = f"{with_interval(development, scores)} | loss {loss(development, scores):.3f}"
        print(f"| {settings} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
