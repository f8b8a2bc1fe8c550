"""A decoder's head as OpenRLHF or LLaMA-Factory saves it, which transformers does not load."""

import json
from pathlib import Path

from safetensors import safe_open
from transformers.utils.hub import cached_file

from trainer.job import Tensors

VALUE_HEADS = ("value_head.", "v_head.summary.")


def read_value_head(path: str, revision: str | None) -> Tensors:
    """Its weight and bias, by those names. Empty if there is no such head."""

    def find(name: str) -> str | None:
        return cached_file(
            path,
            name,
            revision=revision,
            _raise_exceptions_for_missing_entries=False,
            _raise_exceptions_for_connection_errors=False,
        )

    index = find("model.safetensors.index.json")
    places = json.loads(Path(index).read_text())["weight_map"] if index else {}
    shards = sorted({shard for key, shard in places.items() if key.startswith(VALUE_HEADS)})
    head: Tensors = {}
    for file in filter(
        None, map(find, [*(shards if index else ["model.safetensors"]), "value_head.safetensors"])
    ):
        with safe_open(file, "pt") as tensors:
            names = [key for key in list(tensors.keys()) if key.startswith(VALUE_HEADS)]
            head |= {key.rpartition(".")[2]: tensors.get_tensor(key) for key in names}
    return head
