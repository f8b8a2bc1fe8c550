"""Token sequences as padded tensors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

T = TypeVar("T")


@dataclass(frozen=True)
class Tokens:
    ids: Tensor
    # From here on, a policy's tokens are targets and an encoder's have type 1. The length, if none is.
    mark: int

    @property
    def targets(self) -> int:
        return len(self.ids) - self.mark


class Batch:
    """Padded on the right. A sequence's end is found by its length, never by a pad token."""

    def __init__(self, sequences: Sequence[Tokens], device: torch.device) -> None:
        self.ids = pad_sequence([each.ids for each in sequences], batch_first=True).long().to(device)
        self.lengths = torch.tensor([len(each.ids) for each in sequences], device=device)
        marks = torch.tensor([each.mark for each in sequences], device=device)
        positions = torch.arange(self.ids.shape[1], device=device)
        self.mask = positions < self.lengths[:, None]
        self.marked = self.mask & (positions >= marks[:, None])
        self.target_counts = [each.targets for each in sequences]

    def before_targets(self, hidden: Tensor) -> Tensor:
        """The state that predicts each target, sequence after sequence."""
        return hidden[:, :-1][self.marked[:, 1:]]


def micro_batches(
    items: Sequence[T], budget: int, sequences_of: Callable[[T], Sequence[Tokens]]
) -> list[list[T]]:
    """Groups of items of like length, each within `budget` padded tokens unless it is one item."""

    def longest(item: T) -> int:
        return max(len(sequence.ids) for sequence in sequences_of(item))

    groups: list[list[T]] = []
    room = 0
    for item in sorted(items, key=longest, reverse=True):
        if len(sequences_of(item)) > room:
            groups.append([])
            room = budget // longest(item)
        groups[-1].append(item)
        room -= len(sequences_of(item))
    return groups
