"""Carries a Merit run on with DistributedDataParallel: torchrun --nproc-per-node N train.py --out DIR"""

import sys
from pathlib import Path

from trainer.options import JobError, check_launch, parse_options


def main() -> None:
    options = parse_options(Path(__file__).resolve().parent)
    try:
        check_launch()
        # PyTorch takes seconds to load, which a wrong command need not wait for.
        from trainer.loop import train

        train(options)
    except JobError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
