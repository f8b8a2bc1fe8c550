"""Where each family keeps its head, as module paths in transformers' sequence classifier."""

from dataclasses import dataclass

from torch import Tensor, nn


@dataclass(frozen=True)
class Family:
    head: str
    # Only encoders have this dense layer before the head.
    pooler: str | None = None
    # PEFT trains it in full, with the head.
    trains_pooler: bool = False


ROBERTA = Family("classifier.out_proj", "classifier.dense", trains_pooler=True)
DECODER = Family("score")
ENCODERS = {
    "bert": Family("classifier", "bert.pooler.dense"),
    "roberta": ROBERTA,
    "xlm-roberta": ROBERTA,
    "distilbert": Family("classifier", "pre_classifier", trains_pooler=True),
    "modernbert": Family("classifier", "head.dense"),
}
SAVED_POOLERS = tuple(f".{family.pooler}.weight" for family in ENCODERS.values())


class Features(nn.Module):
    """Takes the head's place, so that a classifier's logits are what its head would read."""

    def forward(self, features: Tensor) -> Tensor:
        return features


class TrainedPooler(nn.Linear):
    """Its weights stay in float32, whatever the base's width."""

    def forward(self, states: Tensor) -> Tensor:
        return super().forward(states.float())
