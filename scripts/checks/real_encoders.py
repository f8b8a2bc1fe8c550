"""Compares Merit's token ids and scores with transformers' on real encoders from the Hub, on the CPU.

    python -m scripts.checks.real_encoders [MODEL ...]

A classifier is scored as it is, and any other model under a random adapter that PEFT made.
"""

import json
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

import torch
import transformers
from peft import LoraConfig, get_peft_model
from transformers import (
    AutoConfig,
    AutoModelForSequenceClassification,
    AutoTokenizer,
    PreTrainedTokenizerFast,
)

from scripts.checks.harness import Row, expect, expect_scores, merit, run, write_rows
from scripts.hub_fixtures.awkward_text import awkward_rows, mixtures, reference_encoding

# It has two labels, and vocab.txt for a tokenizer.
CLASSIFIER = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
MODELS = ["answerdotai/ModernBERT-base", "FacebookAI/xlm-roberta-base", CLASSIFIER]

ROWS: list[Row] = [
    ([{"role": "user", "content": "Caf\u00e9 for 12?"}], "Yes, gladly. \uff23\uff41\uff46\u00e9 \U0001f600"),
    ([{"role": "user", "content": "Was it any good?"}], ""),
    # Longer than ModernBERT's window.
    ([{"role": "user", "content": "How was the film? " * 12}], "Dull, slow and far too long. " * 12),
]
# SentencePiece's table treats these otherwise than NFKC does.
NOT_NFKC = [
    "\u0645\u06cc\u200c\u0631\u0648\u0645",
    "a\u0323\u0302 \uff21\u0301",
    "\U0001fbf0 \u32ff",
    "\u1112\u1161\u11ab\r\n",
]


def check_token_ids(name: str, tokenizer: PreTrainedTokenizerFast) -> None:
    texts = mixtures(2000) + NOT_NFKC
    pairs = zip(texts[::2], texts[1::2], strict=True)
    rows = [*awkward_rows(), *(([{"role": "user", "content": first}], second) for first, second in pairs)]
    got = json.loads(
        run("node", "scripts/checks/token-ids.js", stdin=json.dumps({"model": name, "rows": rows}))
    )
    wrong, set_aside = [], 0
    for row, encoded in zip(rows, got, strict=True):
        want = reference_encoding(tokenizer, "pair", *row)["ids"]
        # XLM-R's vocabulary makes a special token even of its spelling, and Merit gives such a row no score.
        if "spells" in encoded.get("reason", "") and any(token in repr(row) for token in ("<s>", "</s>")):
            set_aside += 1
        elif encoded.get("ids") != want:
            wrong.append(row)
    claim = f"{name}: token ids of {len(rows) - set_aside} rows, with {set_aside} set aside"
    expect(
        not wrong and set_aside < len(rows) / 5,
        claim + (f"; not {len(wrong)}, as {wrong[0]!a}" if wrong else ""),
    )


@torch.no_grad()
def check_scores(name: str, tokenizer: PreTrainedTokenizerFast, folder: Path) -> None:
    torch.manual_seed(0)
    config = AutoConfig.from_pretrained(name, num_labels=2 if name == CLASSIFIER else 1)
    model: Any = AutoModelForSequenceClassification.from_pretrained(name, config=config, dtype=torch.float32)
    flags: list[str | Path] = ["--model", name, "--data", write_rows(folder / "rows.jsonl", ROWS)]
    if name != CLASSIFIER:
        targets = ["Wqkv", "Wi"] if config.model_type == "modernbert" else ["query", "value"]
        model = get_peft_model(model, LoraConfig(task_type="SEQ_CLS", r=4, target_modules=targets)).eval()
        for key, weight in model.named_parameters():
            if weight.requires_grad and "lora_A" not in key:
                weight.normal_(std=0.02 if "lora_B" in key else 0.2)
        model.save_pretrained(str(folder / "adapter"))
        flags += ["--adapter", folder / "adapter"]

    def score(row: Row) -> float:
        logits = model(input_ids=torch.tensor([reference_encoding(tokenizer, "pair", *row)["ids"]])).logits[0]
        return float(logits[1] - logits[0] if name == CLASSIFIER else logits[0])

    expect_scores(name, [line["score"] for line in merit("score", *flags)], [score(row) for row in ROWS])


def main() -> None:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    os.environ["MERIT_DEVICE"] = "cpu"
    for name in sys.argv[1:] or MODELS:
        kind: Any = AutoTokenizer if name == CLASSIFIER else PreTrainedTokenizerFast
        tokenizer = kind.from_pretrained(name)
        check_token_ids(name, tokenizer)
        with tempfile.TemporaryDirectory() as folder:
            check_scores(name, tokenizer, Path(folder))


if __name__ == "__main__":
    main()
