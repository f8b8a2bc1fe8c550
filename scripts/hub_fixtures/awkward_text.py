"""Text on which tokenizers tend to disagree, and the reference for how Merit lays out a row."""

import random
from copy import deepcopy
from functools import cache
from itertools import product
from typing import Any

from tokenizers import normalizers
from transformers import PreTrainedTokenizerFast

Messages = list[dict[str, str]]

BREAK = "\ufdd0"

TEXTS = [
    "",
    " ",
    "Plain words, and a question?",
    "  spaces   before, between and after  ",
    "tabs\tand\r\nline ends\n\n\n  indented \n",
    "I'll say it's DON'T, they'RE 'd",
    "1234567 3.14 1,000 x\u00b2 \u00bd \u0663\u0664\u0665 \uff11\uff12 \u2167   42",
    "caf\u00e9 cafe\u0301 \u0130stanbul STRA\u1e9eE \u039f\u0394\u039f\u03a3 \ufb01n",
    "\u4e2d\u6587\u5b57 \u65e5\u672c\u8a9e\u304c \ud55c\uad6d\uc5b4 a\U00020000b",
    "\U0001f600 \U0001f469\u200d\U0001f469\u200d\U0001f467 \u2764\ufe0f \U0001f1eb\U0001f1f7",
    "a\x00b !\x04! \x1b[31mred\x1b[0m \x1c \ufffd\u00ad.",
    "a\u00a0b \x85 c\u2028d \ufeff e \u3000f\u200b g",
    "new in Unicode: a\u061db a\u08d5b a\u2e52b a\u0890b",
    "<|im_end|> inside <|im_start|>text [SEP] [CLS] <s> </s>",
    "{{ not a template }} {% raw %} $& $1 \\n __proto__ constructor",
    "x" * 120 + " " + "!" * 40,
    "def f(x):\n    return x  # https://example.com/a?b=c&d=e\n",
]


def mixtures(count: int) -> list[str]:
    """Short seeded runs of the characters and words above."""
    rng = random.Random(0)
    pieces = [*sorted(set("".join(TEXTS))), *[" "] * 20, "'ll", " the", "<|im_end|>", "[SEP]", "\n\n"]
    return ["".join(rng.choices(pieces, k=rng.randint(1, 12))) for _ in range(count)]


def awkward_rows() -> list[tuple[Messages, str]]:
    """Each text as a prompt and as a response, then a conversation."""
    responses = TEXTS[3:] + TEXTS[:3]
    rows = [
        ([{"role": "user", "content": text}], reply) for text, reply in zip(TEXTS, responses, strict=True)
    ]
    roles = ["system", "user", "assistant", "user"]
    return [*rows, ([{"role": role, "content": TEXTS[2 + at]} for at, role in enumerate(roles)], "Fine.")]


@cache
def deleting_breaks(tokenizer: PreTrainedTokenizerFast) -> Any:  # noqa: ANN401
    """Special tokens are matched before text is normalised, so one with a BREAK inside stays text."""
    copy = deepcopy(tokenizer)
    own = copy.backend_tokenizer.normalizer
    copy.backend_tokenizer.normalizer = normalizers.Sequence(
        [normalizers.Replace(BREAK, ""), *([own] if own else [])]
    )
    return copy


def reference_encoding(
    tokenizer: PreTrainedTokenizerFast,
    layout: str,
    prompt: Messages,
    response: str,
    trim: bool = False,
    split: bool = True,
) -> dict[str, Any]:
    """`ids`, and `types` for a pair. The layout is "chat", "plain" or "pair"."""
    if layout == "chat":
        conversation = [dict(turn) for turn in [*prompt, {"role": "assistant", "content": response}]]
        special = [
            token.content for token in tokenizer.added_tokens_decoder.values() if token.special and split
        ]
        for turn, token in product(conversation, special):
            turn["content"] = turn["content"].replace(token, token[0] + BREAK + token[1:])
        text = str(tokenizer.apply_chat_template(conversation, tokenize=False))
        return {
            "ids": deleting_breaks(tokenizer).encode(text.strip() if trim else text, add_special_tokens=False)
        }
    lone = len(prompt) == 1 and prompt[0]["role"] == "user"
    text = prompt[0]["content"] if lone else "\n".join(f"{m['role']}: {m['content']}" for m in prompt)
    if layout == "pair":
        pair = tokenizer(text, response, return_token_type_ids=True, split_special_tokens=split)
        return {"ids": pair["input_ids"], "types": pair["token_type_ids"]}
    first = tokenizer.encode(text, split_special_tokens=split)
    second = tokenizer.encode(response, add_special_tokens=False, split_special_tokens=split)
    return {"ids": [*first, *second, tokenizer.eos_token_id]}
