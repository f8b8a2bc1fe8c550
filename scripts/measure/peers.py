"""Training a reward model in PyTorch, on the CPU in mixed bf16: an encoder by PEFT, a decoder by TRL."""

import math
import random
import tempfile
from dataclasses import dataclass

import numpy as np
import torch
import transformers
from datasets import Dataset
from peft import LoraConfig, get_peft_model
from trl.trainer.reward_config import RewardConfig
from trl.trainer.reward_trainer import RewardTrainer

from scripts.measure.splits import Floats, Row, responses

# Merit's defaults for every model, from src/core/settings.ts.
BATCH_SIZE, WARMUP_RATIO, SEED = 8, 0.05, 42


@dataclass
class Settings:
    epochs: float
    learning_rate: float
    targets: list[str]

    @classmethod
    def parse(cls, text: str) -> "Settings":
        """From EPOCHS:RATE:TARGETS, as in 2:0.002:query,value."""
        epochs, rate, targets = text.split(":")
        return cls(float(epochs), float(rate), targets.split(","))

    def flags(self) -> list[str]:
        targets = ",".join(self.targets)
        return [
            f"--epochs={self.epochs}",
            f"--learning-rate={self.learning_rate}",
            f"--target-modules={targets}",
        ]

    def lora(self) -> LoraConfig:
        targets = "all-linear" if self.targets == ["all-linear"] else self.targets
        return LoraConfig(task_type="SEQ_CLS", r=8, lora_alpha=16, lora_dropout=0.05, target_modules=targets)


def encoder_scores(name: str, settings: Settings, train: list[Row], held_out: list[Row]) -> Floats:
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    base = transformers.AutoModelForSequenceClassification.from_pretrained(name, num_labels=1)
    # As in Merit, only the adapter has dropout, and the head begins by predicting the mean.
    for path, module in base.named_modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = 0
        elif path in ("classifier.dense", "pre_classifier"):
            torch.nn.init.eye_(module.weight)
    head = [module for module in base.modules() if isinstance(module, torch.nn.Linear)][-1]
    labels = torch.tensor([row.get("value", 0.0) for row in train])
    scale = labels.std(correction=0).item() or 1.0
    torch.nn.init.zeros_(head.weight)
    torch.nn.init.constant_(head.bias, labels.mean().item() / scale)
    model = get_peft_model(base, settings.lora())

    def scores(rows: list[Row]) -> torch.Tensor:
        prompts = [row["prompt"][0]["content"] for row in rows for _ in responses(row)]
        texts = [text for row in rows for text in responses(row)]
        inputs = tokenizer(prompts, texts, padding=True, return_tensors="pt")
        with torch.autocast("cpu", torch.bfloat16, enabled=model.training):
            logits: torch.Tensor = model(**inputs).logits
        return logits.float().view(len(rows), -1)

    def loss(rows: list[Row]) -> torch.Tensor:
        found = scores(rows)
        if "chosen" in rows[0]:
            return torch.nn.functional.softplus(found[:, 1] - found[:, 0]).mean()
        return (found[:, 0] - torch.tensor([row["value"] for row in rows]) / scale).square().mean()

    batches = []
    for epoch in range(math.ceil(settings.epochs)):
        order = random.Random(SEED + epoch).sample(train, len(train))
        batches += [order[first : first + BATCH_SIZE] for first in range(0, len(order), BATCH_SIZE)]
    steps = math.ceil(settings.epochs * math.ceil(len(train) / BATCH_SIZE))
    optimizer = torch.optim.AdamW(model.parameters(), lr=settings.learning_rate, weight_decay=0)
    schedule = transformers.get_linear_schedule_with_warmup(optimizer, round(WARMUP_RATIO * steps), steps)
    model.train()
    for batch in batches[:steps]:
        optimizer.zero_grad()
        loss(batch).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        schedule.step()

    model.eval()
    with torch.no_grad():
        found = torch.cat([scores(held_out[at : at + 16]) for at in range(0, len(held_out), 16)])
    return np.array(scale * found.numpy(), dtype=np.float64)


def decoder_scores(name: str, settings: Settings, train: list[Row], held_out: list[Row]) -> Floats:
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)

    def ids(row: Row, response: str) -> list[int]:
        chat = [*row["prompt"], {"role": "assistant", "content": response}]
        return list(tokenizer.encode(str(tokenizer.apply_chat_template(chat, tokenize=False))))

    pairs = [{f"{side}_ids": ids(row, row[side]) for side in ("chosen", "rejected")} for row in train]
    with tempfile.TemporaryDirectory() as folder:
        trainer = RewardTrainer(
            model=name,
            train_dataset=Dataset.from_list(pairs),
            peft_config=settings.lora(),
            args=RewardConfig(
                output_dir=folder,
                num_train_epochs=settings.epochs,
                learning_rate=settings.learning_rate,
                warmup_steps=WARMUP_RATIO,
                # A pair at a time makes the same step without most of the padding.
                per_device_train_batch_size=1,
                gradient_accumulation_steps=BATCH_SIZE,
                seed=SEED,
                use_cpu=True,
                bf16=True,
                gradient_checkpointing=False,
                save_strategy="no",
                disable_tqdm=True,
            ),
        )
        trainer.remove_callback(transformers.PrinterCallback)
        trainer.train()
    model = trainer.model
    assert isinstance(model, torch.nn.Module)
    model.eval()
    with torch.no_grad():
        return np.array(
            [
                [model(torch.tensor([ids(row, text)])).logits.item() for text in responses(row)]
                for row in held_out
            ]
        )


def peer_scores(name: str, settings: Settings, train: list[Row], held_out: list[Row]) -> Floats:
    """A column of scores for each response of a held-out row."""
    transformers.logging.set_verbosity_error()
    torch.manual_seed(SEED)
    is_decoder = transformers.AutoTokenizer.from_pretrained(name).chat_template is not None
    return (decoder_scores if is_decoder else encoder_scores)(name, settings, train, held_out)
