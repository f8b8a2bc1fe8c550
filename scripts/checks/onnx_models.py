"""The ONNX policy and the ONNX classifier in Chromium, on WebGPU and on WASM, against PyTorch.

python -m scripts.checks.onnx_models [--chat MODEL] [--classifier MODEL] [--devices webgpu wasm]

Both are exported here. The chat model is the starter unless a Llama is named; the classifier is a BERT.
"""

import argparse
import json
import shutil
import tempfile
import warnings
from collections import Counter
from pathlib import Path
from typing import Any

import torch
from scipy.stats import chisquare
from transformers import AutoModelForCausalLM, AutoModelForSequenceClassification, AutoTokenizer
from transformers.generation.logits_process import TemperatureLogitsWarper, TopKLogitsWarper, TopPLogitsWarper

from scripts.checks.harness import ROOT, expect, expect_scores, run
from scripts.checks.onnx_export import export_chat_model, export_classifier

PROMPT = [{"role": "user", "content": "Your lamp is 70. I only have 40."}]
RESPONSES = ["I can do 55 for the lamp.", "The weather is fine.", "Café, naïve — 你好!", ""]
GREEDY = {"n": 1, "temperature": 0, "topP": 1, "topK": 0, "maxNewTokens": 32, "seed": 1, "stop": []}
SAMPLED = GREEDY | {"n": 3, "temperature": 1, "maxNewTokens": 12}
SHAPING = {"temperature": 1.5, "topK": 6, "topP": 0.8}
DRAWS = 96

Json = dict[str, Any]


def save(name: str, kind: Any, folder: Path) -> tuple[Any, Any]:  # noqa: ANN401
    model = kind.from_pretrained(name, dtype=torch.float32, attn_implementation="eager").eval()
    tokenizer = AutoTokenizer.from_pretrained(name)
    tokenizer.save_pretrained(folder)
    model.config.save_pretrained(folder)
    return model, tokenizer


def prepare_chat(name: str, folder: Path) -> Json:
    """Exports the model, and returns PyTorch's greedy text and the chances of its first token."""
    model, tokenizer = save(name, AutoModelForCausalLM, folder)
    export_chat_model(model, folder)
    inputs = tokenizer.apply_chat_template(PROMPT, add_generation_prompt=True, return_tensors="pt")
    greedy = model.generate(**inputs, do_sample=False, max_new_tokens=32)[0, inputs["input_ids"].shape[1] :]
    logits = model(**inputs).logits[:, -1]
    for warper in [
        TemperatureLogitsWarper(SHAPING["temperature"]),
        TopKLogitsWarper(int(SHAPING["topK"])),
        TopPLogitsWarper(SHAPING["topP"]),
    ]:
        logits = warper(inputs["input_ids"], logits)
    chances = logits[0].double().softmax(0)
    return {
        "text": tokenizer.decode(greedy, skip_special_tokens=True),
        "tokens": len(greedy),
        "chances": {tokenizer.decode(token): chances[token].item() for token in chances.nonzero()[:, 0]},
    }


def prepare_classifier(name: str, folder: Path) -> list[float]:
    model, tokenizer = save(name, AutoModelForSequenceClassification, folder)
    export_classifier(model, folder)
    rows = [tokenizer(PROMPT[0]["content"], text, return_tensors="pt") for text in RESPONSES]
    return [model(**row).logits.item() for row in rows]


def policy_calls(greedy_text: str) -> list[Json]:
    samplings = [
        GREEDY,
        SAMPLED,
        SAMPLED | {"n": 2},
        SAMPLED | {"seed": 2},
        SAMPLED | SHAPING | {"n": DRAWS, "maxNewTokens": 1},
        GREEDY | {"stop": [greedy_text[6:10]]},
    ]
    stopped = {"prompt": PROMPT, "sampling": SAMPLED | {"n": 1024, "maxNewTokens": 64}, "stopAfter": 50}
    return [stopped, *({"prompt": PROMPT, "sampling": sampling} for sampling in samplings)]


def check_policy(device: str, result: Json, want: Json) -> None:
    expect(result.get("device") == device, f"{device}: the policy starts {result.get('error', '')}")
    stopped, *answers = result["answers"]
    expect(stopped == {"error": "Error: Stopped."}, f"{device}: a long job can be stopped")
    faults = [answer["error"] for answer in answers if "error" in answer]
    expect(not faults, f"{device}: later jobs run {' '.join(faults)}")
    texts = [[each["text"] for each in answer["completions"]] for answer in answers]
    greedy, sampled, fewer, reseeded, draws, cut = texts
    same = greedy == [want["text"]] and answers[0]["completions"][0]["tokens"] == want["tokens"]
    took = f"{want['tokens']} tokens in {answers[0]['seconds']:.2f} s"
    expect(same, f"{device}: greedy text equals PyTorch's, {took}: {greedy[0]!r}")
    expect(len(set(sampled)) == 3 and answers[1]["streamed"] == sampled, f"{device}: n gives n, streamed")
    expect(fewer == sampled[:2] and reseeded != sampled, f"{device}: a seed repeats, and another differs")
    counts, chances = Counter(draws), want["chances"]
    expect(counts.keys() == chances.keys(), f"{device}: draws are the {len(chances)} tokens of the nucleus")
    fit = chisquare([counts[text] for text in chances], [DRAWS * each for each in chances.values()]).pvalue
    expect(
        float(fit) > 0.001, f"{device}: {DRAWS} draws fit PyTorch's top-k and top-p chances (p = {fit:.2f})"
    )
    expect(cut == [want["text"].split(want["text"][6:10])[0]], f"{device}: a stop text ends the response")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--chat", default=str(ROOT / "public" / "starter"))
    parser.add_argument("--classifier", default="cross-encoder/ms-marco-MiniLM-L6-v2")
    parser.add_argument("--devices", nargs="+", default=["webgpu", "wasm"])
    args = parser.parse_args()
    torch.set_grad_enabled(False)
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        hub = Path(folder) / "hub" / "check"
        chat = prepare_chat(args.chat, hub / "chat")
        scores = prepare_classifier(args.classifier, hub / "classifier")
        shutil.copytree(hub / "chat", hub / "broken", ignore=shutil.ignore_patterns("*.onnx"))
        (hub / "broken" / "onnx" / "model.onnx").write_bytes(b"not a graph")
        # It claims more positions than its graph has, so a long text fails as it runs.
        overstated = shutil.copytree(hub / "classifier", hub / "overstated") / "config.json"
        overstated.write_text(
            json.dumps(json.loads(overstated.read_text()) | {"max_position_embeddings": 1024})
        )

        # The faults come first: no model may suffer from an earlier one's failure.
        cases: Json = {
            "would not start": {"kind": "policy", "id": "check/broken", "calls": []},
            "is an encoder": {"kind": "policy", "id": "check/classifier", "calls": []},
            "is not a classifier": {"kind": "reward", "id": "check/chat", "calls": []},
        }
        faults = list(cases)
        exchanges = [{"prompt": PROMPT, "response": text} for text in [*RESPONSES, "word " * 600]]
        cases["failed run"] = {
            "kind": "reward",
            "id": "check/overstated",
            "calls": [exchanges, exchanges[:-1]],
        }
        for device in args.devices:
            calls = policy_calls(chat["text"])
            cases[f"policy {device}"] = {
                "kind": "policy",
                "id": "check/chat",
                "device": device,
                "calls": calls,
            }
            reward = {"kind": "reward", "id": "check/classifier", "device": device, "calls": [exchanges]}
            cases[f"reward {device}"] = reward
        report = json.loads(run("node", "scripts/checks/onnx-browser.js", folder, stdin=json.dumps(cases)))

    print(f"WebGPU adapter: {report['adapter']}")
    results = report["results"]
    for fault in faults:
        error = results[fault].get("error", "")
        expect(error.startswith("MeritError") and fault in error, f"refused: {error}")
    failed, after = results["failed run"]["answers"]
    expect("failed to run" in str(failed), f"a run fails: {failed}")
    expect_scores("the run after a failed one", [row["score"] for row in after], scores)
    for device in args.devices:
        check_policy(device, results[f"policy {device}"], chat)
        result = results[f"reward {device}"]
        expect(result.get("device") == device, f"{device}: the classifier starts {result.get('error', '')}")
        *rows, too_long = result["answers"][0]
        expect_scores(f"{device}, classifier", [row["score"] for row in rows], scores)
        expect("too long" in too_long["reason"], f"{device}: a response that does not fit gets a reason")
    wasm = [{url for url in report[key] if url.endswith(".wasm")} for key in ("beforeUse", "requests")]
    expect(not wasm[0] and len(wasm[1]) == 1, "one WASM file is fetched, and only when it is needed")
    expect(not report["elsewhere"], f"no request leaves the app and the Hub {report['elsewhere'] or ''}")


if __name__ == "__main__":
    main()
