"""Train a head on an encoder's frozen states."""

import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, dropout

from demur.models.embedded.head import Head, with_their_mean
from training.claims import Claim

_HIDDEN = 32
_EPOCHS = 5
_BATCH = 256
_LEARNING_RATE = 1e-3
_WEIGHT_DECAY = 0.1
_DROPOUT = 0.2
# Most tokens are right, and much alike.
_RIGHT_TOKENS_KEPT = 12
# A wrong claim counts for this much, however many of its words are marked.
_WEIGHT_OF_A_FAULT = 3.0
_WEIGHT_OF_THE_WHOLE = 2.0
# Labels are vague about where a fault ends.
_WEIGHT_BESIDE_A_FAULT = 0.3
_WEIGHT_OF_THE_KIND = 0.3


class _Row(NamedTuple):
    state: Tensor
    is_wrong: bool
    is_contradicted: bool | None
    weight: float


def train_head(claims: Sequence[Claim], seed: int) -> Head:
    torch.manual_seed(seed)
    chance = random.Random(seed)
    rows = [row for claim in claims for row in _rows(claim, chance)]
    states = torch.stack([row.state for row in rows])
    targets = torch.tensor([(row.is_wrong, bool(row.is_contradicted)) for row in rows], dtype=torch.float32)
    weights = torch.tensor(
        [(row.weight, 0 if row.is_contradicted is None else _WEIGHT_OF_THE_KIND * row.weight) for row in rows]
    )
    spread, centre = torch.std_mean(states[:: 1 + len(rows) // 10_000].float(), 0)

    head = Head(states.shape[1], _HIDDEN)
    optimiser = torch.optim.AdamW(head.parameters(), _LEARNING_RATE, weight_decay=_WEIGHT_DECAY)
    batches = [batch for _ in range(_EPOCHS) for batch in torch.randperm(len(rows)).split(_BATCH)]
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _LEARNING_RATE, total_steps=len(batches), pct_start=0.1)
    for batch in batches:
        # One mask for a whole batch is as good, and drawing one for each row would take most of the time.
        kept = dropout(1 / spread, _DROPOUT)
        log_odds = head((states[batch].float() - centre) * kept)
        optimiser.zero_grad()
        binary_cross_entropy_with_logits(log_odds, targets[batch], weights[batch]).backward()
        optimiser.step()
        schedule.step()

    head.requires_grad_(False)
    head.hidden.weight.div_(spread)
    head.hidden.bias.sub_(head.hidden.weight @ centre)
    return head


def mean_of(heads: Sequence[Head]) -> Head:
    """One wider head, whose log-odds are the mean of theirs."""
    mean = Head(heads[0].hidden.in_features, _HIDDEN * len(heads)).requires_grad_(False)
    mean.hidden.weight.copy_(torch.cat([each.hidden.weight for each in heads]))
    mean.hidden.bias.copy_(torch.cat([each.hidden.bias for each in heads]))
    mean.output.weight.copy_(torch.cat([each.output.weight for each in heads], 1) / len(heads))
    mean.output.bias.copy_(torch.stack([each.output.bias for each in heads]).mean(0))
    return mean


def _rows(claim: Claim, chance: random.Random) -> Iterator[_Row]:
    tokens = list(states := claim.readings[0].states)
    whole = with_their_mean(states)[0].to(states.dtype)
    if claim.is_right:
        yield _Row(whole, False, None, _WEIGHT_OF_THE_WHOLE)
        yield from (
            _Row(each, False, None, 1.0) for each in chance.sample(tokens, min(len(tokens), _RIGHT_TOKENS_KEPT))
        )
        return
    wrong = [state for state, is_wrong in zip(tokens, claim.wrong_tokens, strict=True) if is_wrong]
    right = [state for state, is_wrong in zip(tokens, claim.wrong_tokens, strict=True) if is_wrong is False]
    if not wrong:  # the fault is in words that the claim lacks, such as a "Yes," before it
        return
    kind = claim.faults[0].is_contradicted
    yield _Row(whole, True, kind, _WEIGHT_OF_THE_WHOLE)
    yield from (_Row(each, True, kind, min(_WEIGHT_OF_A_FAULT / len(wrong), 2.0)) for each in wrong)
    yield from (
        _Row(each, False, None, _WEIGHT_BESIDE_A_FAULT)
        for each in chance.sample(right, min(len(right), 2 * _RIGHT_TOKENS_KEPT))
    )
