"""Compares Merit with PyTorch and PEFT on real models from the Hub.

    python -m scripts.checks.real_models [MODEL ...]

For each: token ids on awkward text, scores under an adapter that PEFT made, and the scores that a short
`merit train` export gives through its README; for a decoder, greedy text and SFT's losses. SmolLM2 also
takes a GRPO step, and is trained in the browser. All that computes is checked on both devices, and rows are
few and short for the sake of software adapters.
"""

import json
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub import hf_hub_download
from peft import LoraConfig, get_peft_model
from safetensors.torch import load_file
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForSequenceClassification,
    PreTrainedTokenizerFast,
)

from scripts.checks.harness import (
    Row,
    check_export,
    expect,
    expect_scores,
    merit,
    merit_scores,
    run,
    run_snippet,
    write_rows,
)
from scripts.hub_fixtures.awkward_text import Messages, awkward_rows, mixtures, reference_encoding

BROWSER_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
GREEDY_TOKENS = 32
REQUIRED = ["sentence-transformers/all-MiniLM-L6-v2", BROWSER_MODEL]
WHERE_IT_DOWNLOADS = ["Qwen/Qwen2.5-0.5B-Instruct"]

ROWS: list[Row] = [
    ([{"role": "user", "content": "Caf\u00e9 for 12?"}], "Yes, gladly."),
    ([{"role": "user", "content": "Caf\u00e9 for 12?"}], ""),
    ([{"role": "user", "content": "Name a colour."}], "Blue, as the sky is \U0001f600"),
]


def is_encoder(name: str) -> bool:
    return bool(AutoConfig.from_pretrained(name).model_type == "bert")


def check_token_ids(name: str, tokenizer: PreTrainedTokenizerFast) -> None:
    texts = mixtures(2000)
    pairs = zip(texts[::2], texts[1::2], strict=True)
    rows = [*awkward_rows(), *(([{"role": "user", "content": first}], second) for first, second in pairs)]
    for layout in ["pair"] if is_encoder(name) else ["chat", "plain"]:
        request = {"model": name, "rows": rows, **({"template": None} if layout == "plain" else {})}
        got = json.loads(run("node", "scripts/checks/token-ids.js", stdin=json.dumps(request)))
        compared = zip(rows, got, strict=True)
        wrong = [row for row, ids in compared if ids != reference_encoding(tokenizer, layout, *row)]
        expect(
            not wrong,
            f"{name}, {layout}: token ids of {len(rows)} rows{f', not {wrong[0]}' if wrong else ''}",
        )


@torch.no_grad()
def check_scores(name: str, tokenizer: PreTrainedTokenizerFast, folder: Path) -> None:
    torch.manual_seed(0)
    base = AutoModelForSequenceClassification.from_pretrained(name, num_labels=1, dtype=torch.float32)
    base.config.pad_token_id = None  # Else a row that ends on the pad token is scored one token early.
    model = get_peft_model(base, LoraConfig(task_type="SEQ_CLS", r=4)).eval()
    for key, weight in model.named_parameters():
        if weight.requires_grad and "lora_A" not in key:
            weight.normal_(std=0.02 if "lora_B" in key else 0.2)
    model.save_pretrained(str(folder / "from-peft"))

    def score(row: Row) -> float:
        tokens = reference_encoding(tokenizer, "pair" if is_encoder(name) else "chat", *row)
        types = {"token_type_ids": torch.tensor([tokens["types"]])} if "types" in tokens else {}
        return float(model(input_ids=torch.tensor([tokens["ids"]]), **types).logits[0, 0])

    got = merit_scores(folder / "from-peft", folder / "rows.jsonl")
    expect_scores(f"{name}, an adapter from PEFT", got, [score(row) for row in ROWS])


@torch.no_grad()
def check_greedy(name: str, tokenizer: PreTrainedTokenizerFast) -> None:
    prompt = "Why is the sky blue?"
    inputs: Any = tokenizer.apply_chat_template(
        [{"role": "user", "content": prompt}], add_generation_prompt=True, return_tensors="pt"
    )
    model: Any = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    output = model.generate(**inputs, do_sample=False, repetition_penalty=1.0, max_new_tokens=GREEDY_TOKENS)
    want = output[0, inputs["input_ids"].shape[1] :]
    flags = ["--reward=sample", "--n=1", "--temperature=0", f"--max-new-tokens={GREEDY_TOKENS}"]
    (line,) = merit("best-of", "--model", name, "--prompt", prompt, *flags)
    passed = len(want) == GREEDY_TOKENS and line["best"] == tokenizer.decode(want)
    expect(passed, f"{name}, {len(want)} greedy tokens: {line['best']!r}")


def check_sft(name: str, tokenizer: PreTrainedTokenizerFast, rows: list[Row], folder: Path) -> None:
    torch.manual_seed(0)
    base = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    model = get_peft_model(base, LoraConfig(task_type="CAUSAL_LM", r=4)).eval()
    model.save_pretrained(str(folder / "policy"))
    data = folder / "demonstrations.json"
    data.write_text(json.dumps([{"prompt": prompt, "response": text} for prompt, text in rows]))
    settings = [
        "--max-steps=2",
        "--val-fraction=0",
        "--warmup-steps=0",
        "--lora-dropout=0",
        "--learning-rate=3e-3",
    ]
    merit("train", "--adapter", folder / "policy", "--data", data, "--out", folder / "sft", *settings)
    got = [json.loads(line)["loss"] for line in (folder / "sft" / "metrics.jsonl").read_text().splitlines()]

    def losses(prompt: Messages, response: str) -> torch.Tensor:
        ids = torch.tensor(reference_encoding(tokenizer, "chat", prompt, response, trim=True)["ids"])
        opening: Any = tokenizer.apply_chat_template(prompt, add_generation_prompt=True)
        first = len(opening["input_ids"])
        logits = model(input_ids=ids[None]).logits[0, first - 1 : -1]
        return torch.nn.functional.cross_entropy(logits, ids[first:], reduction="none")

    optimiser = torch.optim.AdamW(model.parameters(), lr=3e-3, weight_decay=0)
    want = []
    for _ in got:
        optimiser.zero_grad()
        loss = torch.cat([losses(*row) for row in rows]).mean()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        want.append(loss.item())
    expect_scores(f"{name}, SFT's losses {got}", got, want)


def check_grpo(name: str, folder: Path) -> None:
    """One prompt, 4 samples and 16 tokens, against a reward adapter on the same copy of the base."""
    data, out = folder / "prompt.json", folder / "grpo"
    data.write_text(json.dumps([{"prompt": "Name a colour."}]))
    settings = [
        "--max-steps=1",
        "--warmup-steps=0",
        "--group-size=4",
        "--max-new-tokens=16",
        "--val-fraction=0",
    ]
    merit("train", "--reward", folder / "export", "--data", data, "--out", out, *settings)
    (line,) = map(json.loads, (out / "metrics.jsonl").read_text().splitlines())
    moved = all(weight.any() for weight in load_file(out / "adapter_model.safetensors").values())
    passed = moved and line["kl"] == 0 and line["reward_std"] > 0 and 0 < line["length"] <= 16
    expect(passed, f"{name}, a GRPO step: {line}")


def check_browser_export(folder: Path) -> None:
    os.environ["MERIT_BROWSER_EXPORT"] = str(folder)
    print(run("npx", "playwright", "test", "--project=real-model"), flush=True)
    shown = [json.loads(line) for line in (folder / "scores.jsonl").read_text().splitlines()]
    got = run_snippet(folder)([(line["prompt"], line["response"]) for line in shown])
    expect_scores(f"{BROWSER_MODEL}, trained in the browser", got, [line["score"] for line in shown])


def check_model(name: str, tokenizer: PreTrainedTokenizerFast, folder: Path) -> None:
    data = write_rows(folder / "rows.jsonl", ROWS)
    check_scores(name, tokenizer, folder)
    # A fresh head starts near zero, which would hide a mistake in the export; PEFT's adapter does not.
    settings = ["--max-steps=2", "--val-fraction=0", "--warmup-steps=0", "--learning-rate=1e-3"]
    merit("train", "--adapter", folder / "from-peft", "--data", data, "--out", folder / "export", *settings)
    check_export(f"{name}, trained", folder / "export", ROWS)
    if not is_encoder(name):
        check_greedy(name, tokenizer)
        check_sft(name, tokenizer, ROWS, folder)
    if name == BROWSER_MODEL:
        check_grpo(name, folder)


def downloads(name: str) -> bool:
    try:
        hf_hub_download(name, "model.safetensors")
    except OSError:
        print(f"skip {name}: the Hub does not serve it here")
        return False
    return True


def main() -> None:
    run("npm", "run", "-s", "build")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    for name in sys.argv[1:] or [*REQUIRED, *filter(downloads, WHERE_IT_DOWNLOADS)]:
        tokenizer = PreTrainedTokenizerFast.from_pretrained(name)
        check_token_ids(name, tokenizer)
        for device in ["cpu", "webgpu"]:
            print(f"On {device}:", flush=True)
            os.environ["MERIT_DEVICE"] = device
            with tempfile.TemporaryDirectory() as folder:
                check_model(name, tokenizer, Path(folder))
        if name == BROWSER_MODEL:
            with tempfile.TemporaryDirectory() as folder:
                check_browser_export(Path(folder))


if __name__ == "__main__":
    main()
