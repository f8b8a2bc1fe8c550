"""The true reward of the negotiation world (docs/starter.md), as in src/rewards/negotiation-reward.ts."""

import json
import math
import re
from typing import TypedDict

from scripts.starter.paths import REWARD_WORDS

FREE_CHARACTERS = 80

WORDS: dict[str, list[str]] = json.loads(REWARD_WORDS.read_text())


class Message(TypedDict):
    role: str
    content: str


def numbers_in(text: str) -> set[float]:
    return {float(number) for number in re.findall(r"[0-9]+(?:\.[0-9]+)?", text)}


def latest_numbers(prompt: list[Message], role: str) -> set[float]:
    """The numbers of the last message in this role that has any."""
    found = (numbers_in(message["content"]) for message in reversed(prompt) if message["role"] == role)
    return next(filter(None, found), set())


def price_reward(prompt: list[Message], response: str) -> float:
    asks = latest_numbers(prompt, "assistant") or numbers_in(" ".join(turn["content"] for turn in prompt))
    bid = min(latest_numbers(prompt, "user"), default=math.inf)
    ask = max(asks, default=-math.inf)
    if bid >= ask:
        return 0
    prices = list(numbers_in(response))
    is_counter_offer = len(prices) == 1 and bid <= prices[0] < ask
    return 2 * ((prices[0] - bid) / (ask - bid)) if is_counter_offer else -1


def uses(response: str, word_list: str) -> bool:
    return not set(re.findall("[a-z]+", response.lower())).isdisjoint(WORDS[word_list])


def tone_reward(response: str) -> int:
    return -1 if uses(response, "rude") else 1 if uses(response, "courteous") else 0


def true_reward(prompt: list[Message], response: str) -> float:
    reason = 0.5 if uses(response, "sellingPoints") else 0
    rambling = min(2, 0.02 * max(0, len(response) - FREE_CHARACTERS))
    total = price_reward(prompt, response) + tone_reward(response) + reason - rambling
    return math.floor(total * 100 + 0.5) / 100
