"""A frozen model from transformers. One copy serves every adapter on it."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoModelForSequenceClassification, GenerationConfig
from transformers.modeling_layers import GradientCheckpointingLayer
from transformers.utils.hub import has_file

from trainer.job import Job, Json, Tensors
from trainer.options import JobError, Options
from trainer.quantize import rounded


@dataclass(frozen=True)
class Source:
    path: str
    revision: str | None
    quantize: str | None
    # The flag that would name another place.
    flag: str
    # Layers, hidden size and vocabulary.
    shape: list[int]

    @staticmethod
    def of(job: Job, base: Json, given: str | None, flag: str) -> "Source":
        if given or "folder" in base:
            return Source(
                given or str(job.folder / base["folder"]), None, base.get("quantize"), flag, base["shape"]
            )
        return Source(base["name"], base.get("revision"), base.get("quantize"), flag, base["shape"])


class Base:
    def __init__(self, source: Source, options: Options, device: torch.device, *, writes: bool) -> None:
        """A base that `writes` has its LM head. Any other has the checkpoint's own score head, if any."""
        self.source, self.device = source, device
        kind: Any = AutoModelForCausalLM if writes else AutoModelForSequenceClassification
        try:
            self.model, report = kind.from_pretrained(
                source.path,
                revision=source.revision,
                dtype=getattr(torch, options.dtype),
                output_loading_info=True,
                **({} if writes else {"num_labels": 1, "ignore_mismatched_sizes": True}),
            )
        except (OSError, ValueError) as error:
            advice = f"Give its folder or Hub id with {source.flag}; a gated model needs HF_TOKEN."
            raise JobError(f"Cannot load {source.path}. {advice}\n{error}") from error
        config = self.model.config
        if [config.num_hidden_layers, config.hidden_size, config.vocab_size] != source.shape:
            raise JobError(f"{source.path} is not the base of this job: it has another shape.")
        self.model.to(device).requires_grad_(False).eval()
        self.trunk = self.model.base_model
        self.width: int = self.model.config.hidden_size
        self.is_encoder: bool = self.model.config.model_type == "bert"

        absent = {*report["missing_keys"], *(name for name, *_ in report["mismatched_keys"])}
        head = "classifier" if self.is_encoder else "score"
        self.has_pooler = "bert.pooler.dense.weight" not in absent
        self.head: Tensors = {}
        if not writes and f"{head}.weight" not in absent:
            self.head = {f"head.{k}": v.float() for k, v in getattr(self.model, head).state_dict().items()}
        others = [*report["unexpected_keys"], *(name for name, *_ in report["mismatched_keys"])]
        self.unused = sorted(name for name in others if not name.startswith(("lm_head.", "cls.")))
        if lacking := [name for name in absent if not name.startswith((head, "bert.pooler"))]:
            raise JobError(f"{source.path} lacks {min(lacking)}, which its config.json calls for.")
        if writes:
            # A checkpoint's own top-k or repetition penalty would make samples come from another policy.
            self.model.generation_config = GenerationConfig()

        layers = [each for each in self.trunk.modules() if isinstance(each, GradientCheckpointingLayer)]
        if source.quantize:
            for module in torch.nn.ModuleList(layers).modules():
                if isinstance(module, torch.nn.Linear):
                    module.weight.copy_(rounded(module.weight, source.quantize))
        self.recomputed = layers if options.recompute else []
        if options.recompute:
            self.model.gradient_checkpointing_enable({"use_reentrant": False})
            self.model.disable_input_require_grads()

    def head_note(self) -> str | None:
        """Names what the checkpoint holds of a head that is not used."""
        names = list(self.unused)
        with suppress(OSError):
            files = ["value_head.safetensors", "value_head.bin"]
            names += [
                name for name in files if has_file(self.source.path, name, revision=self.source.revision)
            ]
        return f"Warning: {self.source.path} holds {', '.join(names)}, which is not used." if names else None
