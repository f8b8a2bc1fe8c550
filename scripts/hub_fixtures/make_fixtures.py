"""Writes tests/fixtures/hub/: small tokenizers like the real ones, and Python's ids for awkward text.

python -m scripts.hub_fixtures.make_fixtures
"""

import json
import shutil
from datetime import datetime
from pathlib import Path
from typing import Any
from unittest.mock import Mock, patch

import torch
from safetensors.torch import save_file
from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers
from transformers import PreTrainedTokenizerFast

from scripts.hub_fixtures.awkward_text import TEXTS, awkward_rows, mixtures, reference_encoding

FIXTURES = Path(__file__).parents[2] / "tests" / "fixtures" / "hub"
MIXTURES = mixtures(150)
CORPUS = [*TEXTS, *MIXTURES, "!! !!! system user assistant the price is fair"] * 2
SPECIAL = ["<s>", "<|im_start|>", "<|im_end|>"]
WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|DIGITS| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)
CHAT = (
    "{% for m in messages %}{{ '<|im_start|>' + m.role + '\\n' + m.content + '<|im_end|>\\n' }}{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
DATE = "2031-02-03T23:05:06+00:00"
TEMPLATES = {
    "date and variables": "{{ bos_token }}"
    "{{ strftime_now('%d %b %Y|%A %a %B %-d|%H:%M:%S %I%p|%j %y %F %%') }}"
    "{% if enable_thinking is defined and enable_thinking is false %}<think></think>{% endif %}"
    "{{ persona | tojson }}{% if tools is not none %}tools{% endif %}"
    "{% for m in messages %}[{{ m.role | upper }}]{{ m.content }}{{ eos_token }}{% endfor %}",
    "saved on Windows": "\r\n{# A comment. #}\r\n{% for m in messages %}\r\n  {% if m.role == 'user' %}\r\n"
    "Q: {{ m['content'] | trim }}\r\n  {% else %}\r\nA: {{ m.content.strip() }}\r\n"
    "  {% endif %}\r\n{% endfor %}\r\n",
    "marks its generation": "{%- set ns = namespace(turns=0) -%}{%- for m in messages[::-1] -%}"
    "{%- set ns.turns = ns.turns + 1 -%}{% generation %}{{ m.content }}{% endgeneration %}|{{ ns.turns }}"
    "{%- endfor -%}",
}
VARIABLES: dict[str, Any] = {"enable_thinking": False, "persona": {"name": "Zo\u00eb", "age": 7}}


def byte_level(steps: list[Any], alphabet: list[str], corpus: list[str]) -> Tokenizer:
    core = Tokenizer(models.BPE())
    core.pre_tokenizer = pre_tokenizers.Sequence(steps)
    core.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=520, special_tokens=SPECIAL, initial_alphabet=alphabet, show_progress=False
    )
    core.train_from_iterator(corpus, trainer)
    return core


def smollm() -> Tokenizer:
    """Like SmolLM2's, its vocabulary lacks some bytes."""
    steps = [pre_tokenizers.Digits(individual_digits=True), pre_tokenizers.ByteLevel(add_prefix_space=False)]
    return byte_level(steps, [], [text.replace("\x04", "") for text in CORPUS])


def split_by_pattern(digits: str) -> Tokenizer:
    split = pre_tokenizers.Split(Regex(WORDS.replace("DIGITS", digits)), "isolated")
    steps = [split, pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)]
    return byte_level(steps, pre_tokenizers.ByteLevel.alphabet(), CORPUS)


def qwen() -> Tokenizer:
    core = split_by_pattern(r"\p{N}")
    core.normalizer = normalizers.NFC()
    return core


def adding_bos() -> processors.TemplateProcessing:
    return processors.TemplateProcessing(
        single="<s> $A", pair="<s> $A <s>:1 $B:1", special_tokens=[("<s>", 0)]
    )


def llama3() -> Tokenizer:
    core = split_by_pattern(r"\p{N}{1,3}")
    core.post_processor = processors.Sequence([processors.ByteLevel(), adding_bos()])
    return core


def llama2() -> Tokenizer:
    """SentencePiece's way: no pre-tokenizer, so merges cross spaces."""
    core = Tokenizer(models.BPE(unk_token="<unk>", fuse_unk=True))
    core.normalizer = normalizers.Sequence(
        [normalizers.Prepend("\u2581"), normalizers.Replace(" ", "\u2581")]
    )
    core.decoder = decoders.Metaspace()
    core.post_processor = adding_bos()
    trainer = trainers.BpeTrainer(vocab_size=400, special_tokens=[*SPECIAL, "<unk>"], show_progress=False)
    core.train_from_iterator(CORPUS, trainer)
    return core


def metaspace() -> Tokenizer:
    """Trained unsplit, so that it has merges which the split must prevent."""
    core = llama2()
    core.normalizer = None
    core.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first", split=True)
    return core


def bert() -> Tokenizer:
    """Like MiniLM's, its file asks for padding and truncation, which transformers ignores."""
    core = Tokenizer(models.WordPiece(unk_token="[UNK]"))
    core.normalizer = normalizers.BertNormalizer()
    core.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    core.decoder = decoders.WordPiece()
    special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]"]
    trainer = trainers.WordPieceTrainer(vocab_size=400, special_tokens=special, show_progress=False)
    core.train_from_iterator(CORPUS, trainer)
    core.post_processor = processors.TemplateProcessing(
        single="[CLS] $A [SEP]",
        pair="[CLS] $A [SEP] $B:1 [SEP]:1",
        special_tokens=[("[CLS]", 2), ("[SEP]", 3)],
    )
    core.enable_padding(length=16)
    core.enable_truncation(16)
    return core


def write_json(path: Path, value: object) -> None:
    path.write_text(json.dumps(value, separators=(",", ":")) + "\n")


def write_model(name: str, core: Tokenizer) -> None:
    """A model's folder without weights, and `expected.json`."""
    folder = FIXTURES / name
    folder.mkdir(parents=True)
    core.save(str(folder / "tokenizer.json"), pretty=False)
    chat = {"bos_token": "<s>", "eos_token": {"__type": "AddedToken", "content": "<|im_end|>"}}
    write_json(folder / "tokenizer_config.json", {} if name == "bert" else {**chat, "chat_template": CHAT})
    shape = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
    sizes = {"vocab_size": core.get_vocab_size(), "max_position_embeddings": 2048}
    write_json(
        folder / "config.json", {"model_type": "bert" if name == "bert" else "llama", **shape, **sizes}
    )

    tokenizer = PreTrainedTokenizerFast.from_pretrained(folder)

    def rows(trim: bool, split: bool) -> dict[str, list[dict[str, Any]]]:
        return {
            layout: [reference_encoding(tokenizer, layout, *row, trim, split) for row in awkward_rows()]
            for layout in (["pair"] if name == "bert" else ["chat", "plain"])
        }

    texts = [tokenizer.encode(text, add_special_tokens=False) for text in TEXTS + MIXTURES]
    write_json(
        folder / "expected.json",
        {"texts": texts, "rows": rows(trim=False, split=True), "version1Rows": rows(trim=True, split=False)},
    )


def write_templates() -> None:
    tokenizer = PreTrainedTokenizerFast.from_pretrained(FIXTURES / "qwen")
    clock = Mock(now=lambda: datetime.fromisoformat(DATE))

    def render(template: str) -> list[str]:
        chats = [[*prompt, {"role": "assistant", "content": response}] for prompt, response in awkward_rows()]
        with patch("transformers.utils.chat_template_utils.datetime", clock):
            texts = tokenizer.apply_chat_template(chats, chat_template=template, tokenize=False, **VARIABLES)
        return [str(text) for text in texts]

    cases = [{"name": name, "template": text, "texts": render(text)} for name, text in TEMPLATES.items()]
    write_json(FIXTURES / "templates.json", {"date": DATE, "templateVars": VARIABLES, "cases": cases})


def write_number_formats() -> None:
    values = torch.tensor([0.0, 1.0, -2.5, 1 / 3, 65504.0, 6e-8, -3e-5, 1e-3, -1234.567])
    tensors = {"f32": values, "f16": values.half(), "bf16": values.bfloat16()}
    save_file({**tensors, "position_ids": torch.arange(3)}, FIXTURES / "numbers.safetensors")
    write_json(FIXTURES / "numbers.json", {name: tensor.float().tolist() for name, tensor in tensors.items()})


def main() -> None:
    shutil.rmtree(FIXTURES, ignore_errors=True)
    for build in (smollm, qwen, llama3, llama2, metaspace, bert):
        write_model(build.__name__, build())
    write_json(FIXTURES / "inputs.json", {"texts": TEXTS + MIXTURES, "rows": awkward_rows()})
    write_templates()
    write_number_formats()


if __name__ == "__main__":
    main()
