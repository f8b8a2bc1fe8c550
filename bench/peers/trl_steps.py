"""TRL's RewardTrainer as a peer in the benchmark, taking one step each time that it is asked.

Reads a line of JSON that names the model, the adapter to start from and every step's pairs of token ids. Each
further line lets it take a step, after which it prints the loss and the gradient's norm.
"""

import json
import sys
import tempfile
from typing import Any

import torch
import transformers
from datasets import Dataset
from peft import PeftModel
from trl.trainer.reward_config import RewardConfig
from trl.trainer.reward_trainer import RewardTrainer


class Lockstep(transformers.TrainerCallback):
    def on_step_begin(self, *_: object, **__: object) -> None:
        if not sys.stdin.readline():
            sys.exit()

    def on_log(self, *_: object, **given: Any) -> None:  # noqa: ANN401
        logs = given["logs"]
        if "loss" in logs:
            print(json.dumps([float(logs["loss"]), float(logs["grad_norm"])]), flush=True)


def train(request: dict[str, Any], folder: str) -> None:
    base = transformers.AutoModelForSequenceClassification.from_pretrained(
        request["model"], num_labels=1, dtype=torch.float32
    )
    pairs = [pair for batch in request["batches"] for pair in batch]
    trainer = RewardTrainer(
        model=PeftModel.from_pretrained(base, request["adapter"], is_trainable=True),
        train_dataset=Dataset.from_list([{"chosen_ids": a, "rejected_ids": b} for a, b in pairs]),
        args=RewardConfig(
            output_dir=folder,
            per_device_train_batch_size=len(request["batches"][0]),
            train_sampling_strategy="sequential",
            num_train_epochs=1,
            learning_rate=request["learningRate"],
            lr_scheduler_type="constant",
            use_cpu=True,
            bf16=False,
            gradient_checkpointing=False,
            logging_steps=1,
            save_strategy="no",
            disable_tqdm=True,
        ),
        callbacks=[Lockstep()],
    )
    trainer.remove_callback(transformers.PrinterCallback)
    trainer.train()


def main() -> None:
    transformers.logging.set_verbosity_error()
    request = json.loads(sys.stdin.readline())
    torch.set_num_threads(request["threads"])
    with tempfile.TemporaryDirectory() as folder:
        train(request, folder)


if __name__ == "__main__":
    main()
