"""Tunes the first layers of a pretrained encoder to tell human, generated and translated English apart."""

import logging
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import torch
from onnxruntime.quantization import quantize_dynamic
from tokenizers import Tokenizer
from transformers import AutoModel, AutoTokenizer

from streamstylo.text.encoder import CLASSES, LANGUAGE, MODEL_FILE, TOKENIZER_FILE, encode
from streamstylo.training.augmenting import excerpt, names_in, swap_names
from streamstylo.training.corpora import Example

log = logging.getLogger(__name__)

BASE = "intfloat/e5-small-v2"
LAYERS = 6  # half of the base model's, for half its time a post
BATCH = 32  # about what one core runs efficiently
LEARNING_RATE = 1.5e-4  # high for fine-tuning, as there is a single short pass
WARM_UP_STEPS = 60  # the new head's first gradients would otherwise damage the pretrained layers
MIN_WORDS = 8  # the stream does not encode shorter posts
MAX_TOKENS = 80  # enough for an excerpt of 60 words
# The percentage of the texts that each task and label gets.
SHARES = {("generated", 0): 18, ("generated", 1): 29, ("translated", 0): 12, ("translated", 1): 26, ("accounts", 0): 15}

Sample = tuple[list[int], list[int], int]


class Classifier(torch.nn.Module):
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
        embeddings.word_embeddings.requires_grad_(False)
        # The second segment's vector is free to mark capitals.
        embeddings.token_type_embeddings.weight.data[1] = embeddings.token_type_embeddings.weight.data[0]
        self.head = torch.nn.Linear(self.body.config.hidden_size, len(CLASSES))

    def forward(self, ids: torch.Tensor, capitals: torch.Tensor) -> torch.Tensor:
        present = (ids != 0).float()
        states = self.body.embeddings(input_ids=ids, token_type_ids=capitals)
        states = self.body.encoder(states, attention_mask=(present[:, None, None] - 1) * 1e4).last_hidden_state
        return self.head((states * present[..., None]).sum(1) / present.sum(1, keepdim=True))


def train_encoder(tasks: dict[str, list[Example]], steps: int, folder: Path) -> None:
    torch.manual_seed(0)
    tokenizer = AutoTokenizer.from_pretrained(BASE).backend_tokenizer
    tokenizer.no_padding()
    tokenizer.no_truncation()
    model = Classifier()
    optimizer = torch.optim.AdamW([p for p in model.parameters() if p.requires_grad], LEARNING_RATE, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / WARM_UP_STEPS, 1) * (1 - step / steps)
    )
    running_loss = 1.0
    for step, batch in enumerate(_batches(tasks, tokenizer, steps)):
        ids, capitals = (
            torch.nn.utils.rnn.pad_sequence([torch.tensor(sample[part]) for sample in batch], batch_first=True)
            for part in (0, 1)
        )
        loss = torch.nn.functional.cross_entropy(model(ids, capitals), torch.tensor([sample[2] for sample in batch]))
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
        running_loss += (loss.item() - running_loss) / 50
        if step % 50 == 0:
            log.info("encoder: step %d of %d, loss %.3f", step, steps, running_loss)
    _export(model.eval(), folder / MODEL_FILE)
    tokenizer.save(str(folder / TOKENIZER_FILE), pretty=False)


def _batches(tasks: dict[str, list[Example]], tokenizer: Tokenizer, steps: int) -> Iterator[list[Sample]]:
    rng = Random(0)
    drawn: list[tuple[str, int]] = []
    for (task, label), share in SHARES.items():
        pool = [
            e
            for e in tasks[task]
            if e.label == label and e.lang == LANGUAGE and not e.held_back and e.text.words >= MIN_WORDS
        ]
        sizes, copies = Counter(e.source for e in pool), Counter(e.group for e in pool)
        # Small sources and long posts come first; each is drawn once before any is drawn again.
        pool.sort(
            key=lambda e: rng.expovariate(1) * sizes[e.source] ** 0.4 * copies[e.group] ** 0.2 / min(e.text.words, 30)
        )
        kind = CLASSES.index(task) if label else 0
        drawn += [(pool[n % len(pool)].text.prose, kind) for n in range(-(-steps * BATCH * share // 100))]
    rng.shuffle(drawn)
    names = names_in(text for text, _ in drawn)
    samples = [
        (*encode(tokenizer, swap_names(excerpt(text, rng.randint(24, 60), rng), names, rng), MAX_TOKENS), kind)
        for text, kind in drawn[: steps * BATCH]
    ]
    for start in range(0, len(samples), 16 * BATCH):
        by_length = sorted(samples[start : start + 16 * BATCH], key=lambda sample: len(sample[0]))
        batches = [by_length[n : n + BATCH] for n in range(0, len(by_length), BATCH)]
        yield from rng.sample(batches, len(batches))


def _export(model: Classifier, path: Path) -> None:
    example = torch.ones((1, 8), dtype=torch.int64)
    with TemporaryDirectory() as scratch:
        full_size = Path(scratch, MODEL_FILE)
        torch.onnx.export(
            model,
            (example, example * 0),
            full_size,
            input_names=["ids", "capitals"],
            dynamic_axes={"ids": {1: "tokens"}, "capitals": {1: "tokens"}},
            dynamo=False,
        )
        # Seven-bit weights cannot overflow on processors without VNNI, so every machine gives the same scores.
        quantize_dynamic(full_size, path, per_channel=True, reduce_range=True)
