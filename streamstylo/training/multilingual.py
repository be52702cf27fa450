"""Tunes the first layers of a pretrained multilingual encoder to tell spam from honest posts."""

import logging
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import numpy as np
import torch
from onnxruntime.quantization import quantize_dynamic
from transformers import AutoModel, AutoTokenizer

from streamstylo.text.multilingual import MAX_TOKENS, MODEL_FILE, PADDING, token_ids
from streamstylo.text.token_table import DIMENSIONS, TokenTable
from streamstylo.training.augmenting import excerpt
from streamstylo.training.corpora import Example
from streamstylo.training.token_table import write_token_table

log = logging.getLogger(__name__)

BASE = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
LAYERS = 6  # on sources left out, six beat four, and twelve add little for twice the time
BATCH, SORTED_BATCHES = 32, 8  # a few batches are sorted by length together, to spare padding
LEARNING_RATE, HEAD_LEARNING_RATE, WARM_UP_STEPS = 1e-4, 1e-3, 40  # usual for a model of this size
LABEL_NOISE = 0.02  # about the share of wrong labels in public spam corpora
MAX_PER_SOURCE = 500  # a larger source is drawn from no more often than one of this size
EXCERPT_WORDS = 35  # fills the tokens that the encoder reads
# The share of the batches that each task and label gets. Machine text is honest here, and brings more languages.
SHARES = {("spam", 1): 40, ("spam", 0): 36, ("accounts", 0): 19, ("generated", 0): 5}

Sample = tuple[list[int], int]


class Layers(torch.nn.Module):
    """From token vectors to the mean of the last layer. The token table stays outside, and is not tuned."""

    def __init__(self) -> None:
        super().__init__()
        self.body = AutoModel.from_pretrained(
            BASE,
            num_hidden_layers=LAYERS,
            add_pooling_layer=False,
            hidden_dropout_prob=0.0,
            attention_probs_dropout_prob=0.0,
            attn_implementation="eager",
        )
        embeddings = self.body.embeddings
        self.token_vectors = embeddings.word_embeddings.weight.detach().numpy()
        embeddings.word_embeddings = None
        positions = embeddings.position_embeddings.weight[: 2 * MAX_TOKENS].detach().clone()
        embeddings.position_embeddings = torch.nn.Embedding.from_pretrained(positions, freeze=False)

    def forward(self, vectors: torch.Tensor, present: torch.Tensor | None = None) -> torch.Tensor:
        states = self.body.embeddings(inputs_embeds=vectors)
        if present is None:
            return self.body.encoder(states).last_hidden_state.mean(1)
        states = self.body.encoder(states, attention_mask=(present[:, None, None] - 1) * 1e4).last_hidden_state
        return (states * present[..., None]).sum(1) / present.sum(1, keepdim=True)


def train_multilingual(tasks: Mapping[str, list[Example]], steps: int, folder: Path) -> None:
    """Held-back examples are never seen, so that the models above the encoder can be calibrated on them."""
    torch.manual_seed(0)
    layers, head = Layers(), torch.nn.Linear(DIMENSIONS, 1)
    texts = [example.text.folded for task, _ in SHARES for example in tasks[task] if task != "spam"]
    texts += [example.text.folded for example in tasks["spam"]]
    write_token_table(AutoTokenizer.from_pretrained(BASE).backend_tokenizer, layers.token_vectors, texts, folder)
    table = TokenTable(folder)
    groups = [{"params": layers.parameters()}, {"params": head.parameters(), "lr": HEAD_LEARNING_RATE}]
    optimizer = torch.optim.AdamW(groups, LEARNING_RATE, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda n: min((n + 1) / WARM_UP_STEPS, 1) * (1 - n / steps))
    losses = []
    for step, batch in enumerate(_batches(tasks, table, steps), 1):
        longest = max(len(ids) for ids, _ in batch)
        ids = np.array([ids + [PADDING] * (longest - len(ids)) for ids, _ in batch])
        logits = head(layers(torch.tensor(table.vectors(ids)), torch.tensor(ids != PADDING).float()))[:, 0]
        targets = torch.tensor([abs(label - LABEL_NOISE) for _, label in batch])
        loss = torch.nn.functional.binary_cross_entropy_with_logits(logits, targets)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(layers.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
        losses.append(loss.item())
        if step % 50 == 0:
            log.info("multilingual: step %d of %d, loss %.3f", step, steps, np.mean(losses[-50:]))
    _export(layers.eval(), folder / MODEL_FILE)


def _batches(tasks: Mapping[str, list[Example]], table: TokenTable, steps: int) -> Iterator[list[Sample]]:
    rng = Random(0)
    samples: list[Sample] = []
    for (task, label), share in SHARES.items():
        pool = [e for e in tasks[task] if e.text.folded and not e.held_back and (task != "spam" or e.label == label)]
        if not pool:
            continue
        sizes = Counter((e.source, e.lang) for e in pool)
        weights = np.array([min(1, MAX_PER_SOURCE / sizes[e.source, e.lang]) for e in pool])
        # Systematic sampling: no example is drawn a second time before its equals are drawn once.
        places = np.cumsum(weights).searchsorted(np.linspace(0, weights.sum(), steps * BATCH * share // 100, False))
        for place in places:
            text = pool[place].text.folded
            samples.append((token_ids(table, excerpt(text, EXCERPT_WORDS, rng) if rng.random() < 0.5 else text), label))
    rng.shuffle(samples)
    for start in range(0, len(samples), SORTED_BATCHES * BATCH):
        by_length = sorted(samples[start : start + SORTED_BATCHES * BATCH], key=lambda sample: len(sample[0]))
        batches = [by_length[n : n + BATCH] for n in range(0, len(by_length), BATCH)]
        yield from rng.sample(batches, len(batches))


def _export(layers: Layers, path: Path) -> None:
    with TemporaryDirectory() as scratch:
        full_size = Path(scratch, MODEL_FILE)
        example, axes = torch.ones((1, 8, DIMENSIONS)), {"vectors": {1: "tokens"}}
        torch.onnx.export(layers, (example,), full_size, input_names=["vectors"], dynamic_axes=axes, dynamo=False)
        # Seven-bit weights cannot overflow on processors without VNNI, so every machine gives the same scores.
        quantize_dynamic(full_size, path, per_channel=True, reduce_range=True)
