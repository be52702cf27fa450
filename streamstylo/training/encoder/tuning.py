"""The loop that tunes the encoder: each step learns from labelled texts and from pairs of timelines."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from transformers import AutoTokenizer

from streamstylo.text.encoder import HEADS, STYLE_DIMENSIONS, encoder_text
from streamstylo.text.token_table import TokenTable
from streamstylo.training.corpora import Example
from streamstylo.training.encoder.network import Lower, Packing, Upper, export, pack, pretrained
from streamstylo.training.encoder.sampling import POSTS_PER_SIDE, Sample, Sampler
from streamstylo.training.token_table import BASE, write_token_table

log = logging.getLogger(__name__)

LEARNING_RATE = 2e-4  # high for fine-tuning, as there is a single short pass
NEW_LEARNING_RATE, ADJUSTMENT_LEARNING_RATE = 1e-3, 2e-2  # for what starts from nothing; a token is seldom met
WARM_UP_STEPS = 40  # the new heads' first gradients would otherwise damage the pretrained layers
COOL_DOWN_SHARE = 0.4  # of the steps, in which the rates fall to nothing
LABEL_NOISE = 0.01  # about the share of wrong labels in public corpora
TEMPERATURE = 0.08  # of the contrastive loss: usual for sentence embeddings
STYLE_WEIGHT = 0.2  # that loss is several times the size of the heads'
LOG_STEPS = 25


def train_encoder(tasks: Mapping[str, list[Example]], steps: int, folder: Path) -> None:
    base = pretrained()
    texts = [encoder_text(example.text) for examples in tasks.values() for example in examples]
    vectors = base.embeddings.word_embeddings.weight.detach().numpy()
    write_token_table(AutoTokenizer.from_pretrained(BASE).backend_tokenizer, vectors, texts, folder)
    table = TokenTable(folder)
    Tuner(base, Sampler(tasks, table), table).tune(steps, folder)


class Tuner:
    def __init__(self, base: torch.nn.Module, sampler: Sampler, table: TokenTable) -> None:
        torch.manual_seed(0)
        self._sampler, self._table = sampler, table
        self._lower, self._upper = Lower(base, len(table)), Upper(base)
        new = [*self._lower.widen.parameters(), *self._lower.head.parameters(), *self._upper.head.parameters()]
        old = [*self._lower.layers.parameters(), *self._lower.norm.parameters(), *self._upper.layers.parameters()]
        self._dense = [*new, *old, self._lower.positions]
        groups = [{"params": new, "lr": NEW_LEARNING_RATE}, {"params": self._dense[len(new) :]}]
        self._optimizers = [
            torch.optim.AdamW(groups, LEARNING_RATE, fused=True),
            torch.optim.SparseAdam(self._lower.adjustments.parameters(), ADJUSTMENT_LEARNING_RATE, betas=(0.9, 0.95)),
        ]

    def tune(self, steps: int, folder: Path) -> None:
        losses = []
        for step in range(1, steps + 1):
            losses.append(self._step(min(step / WARM_UP_STEPS, 1, (1 - (step - 1) / steps) / COOL_DOWN_SHARE)))
            if step % LOG_STEPS == 0:
                means = zip((*HEADS, "style"), np.mean(losses[-LOG_STEPS:], axis=0), strict=True)
                log.info("Step %d of %d. Losses: %s", step, steps, ", ".join(f"{k} {v:.3f}" for k, v in means))
        export(self._lower, self._upper, folder)

    def _step(self, rate: float) -> list[float]:
        """Learn from one draw, at this share of the full learning rates. Returns each head's loss, and the style's."""
        head_losses = self._head_losses(self._sampler.labelled())
        head_losses.sum().backward()
        style_loss = self._style_loss(self._sampler.authors())
        (STYLE_WEIGHT * style_loss).backward()
        torch.nn.utils.clip_grad_norm_(self._dense, 1.0)
        for optimizer in self._optimizers:
            for group in optimizer.param_groups:
                group["lr"] = rate * group.setdefault("initial_lr", group["lr"])
            optimizer.step()
            optimizer.zero_grad()
        return [*head_losses.tolist(), style_loss.item()]

    def _head_losses(self, samples: list[Sample]) -> Tensor:
        ids, vectors, packing = self._inputs([sample.ids for sample in samples])
        with torch.autocast("cpu", torch.bfloat16):
            logits = self._upper(self._lower(ids, vectors, packing)[1], packing)[1].float()
        targets = torch.tensor([[sample.targets.get(head, -1) for head in HEADS] for sample in samples])
        known, smoothed = targets >= 0, (targets.clamp(0) - LABEL_NOISE).abs()
        losses = functional.binary_cross_entropy_with_logits(logits, smoothed, reduction="none")
        return (losses * known).sum(0) / known.sum(0)

    def _style_loss(self, posts: list[list[int]]) -> Tensor:
        """InfoNCE (van den Oord et al., 2018): a stretch of posts, and each post alone, must find its author."""
        with torch.autocast("cpu", torch.bfloat16):
            styles = self._lower(*self._inputs(posts))[0].float()
        sides = styles.view(-1, 2, POSTS_PER_SIDE, STYLE_DIMENSIONS).unbind(1)
        authors, losses = torch.arange(len(sides[0])), []
        for own, other in (sides, sides[::-1]):
            profiles = functional.normalize(other.sum(1), dim=1)
            for asked, answers in (own.sum(1), authors), (own.flatten(0, 1), authors.repeat_interleave(POSTS_PER_SIDE)):
                cosines = functional.normalize(asked, dim=1) @ profiles.T
                losses.append(functional.cross_entropy(cosines / TEMPERATURE, answers))
        return torch.stack(losses).mean()

    def _inputs(self, texts: Sequence[list[int]]) -> tuple[Tensor, Tensor, Packing]:
        ids, packing = pack(texts)
        return torch.tensor(ids), torch.tensor(self._table.vectors(ids)), packing
