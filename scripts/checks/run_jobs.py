"""Under torchrun: runs several exported jobs in one process group. Takes [[JOB, FLAG...], ...] as JSON."""

import json
import runpy
import sys

import torch.distributed as dist


def main() -> None:
    dist.init_process_group("gloo")
    for job, *flags in json.loads(sys.argv[1]):
        sys.path.insert(0, job)
        sys.argv = [f"{job}/train.py", *flags]
        runpy.run_path(sys.argv[0], run_name="__main__")
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
