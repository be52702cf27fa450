"""The encoder's layers in PyTorch, and their export to ONNX."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import torch
from onnxruntime.quantization import quantize_dynamic
from torch import Tensor, nn
from transformers import AutoModel

from streamstylo.text.encoder import HEADS, LOWER_FILE, MAX_TOKENS, PADDING, STYLE_DIMENSIONS, UPPER_FILE
from streamstylo.text.token_table import DIMENSIONS, Array
from streamstylo.training.token_table import BASE

LOWER_LAYERS, UPPER_LAYERS = 2, 2  # of the base model's twelve. Style lies near the surface, and needs few
ADJUSTMENT_DIMENSIONS = 16  # tuning changes each token by this many numbers, as the table itself is shared and fixed


class Packing(NamedTuple):
    """Where texts lie when several share a row of tokens. Without one, there is a single text."""

    positions: Tensor  # of each token in its text
    mask: Tensor  # added to the attention, so that a token sees its own text alone
    shares: Tensor  # of each token in each text's mean


class Lower(nn.Module):
    """From tokens to a style vector, and the states that the upper layers read."""

    def __init__(self, base: nn.Module, tokens: int) -> None:
        super().__init__()
        embeddings = base.embeddings
        positions = embeddings.position_embeddings.weight[:MAX_TOKENS] + embeddings.token_type_embeddings.weight[0]
        self.positions = nn.Parameter(positions.detach())
        self.adjustments = nn.Embedding.from_pretrained(
            torch.zeros(tokens, ADJUSTMENT_DIMENSIONS), freeze=False, sparse=True
        )
        self.widen = nn.Linear(ADJUSTMENT_DIMENSIONS, DIMENSIONS, bias=False)
        self.norm, self.layers = embeddings.LayerNorm, base.encoder.layer[:LOWER_LAYERS]
        self.head = nn.Sequential(nn.Linear(DIMENSIONS, DIMENSIONS), nn.GELU(), nn.Linear(DIMENSIONS, STYLE_DIMENSIONS))

    def forward(self, ids: Tensor, vectors: Tensor, packing: Packing | None = None) -> tuple[Tensor, Tensor]:
        positions = self.positions[packing.positions] if packing else self.positions[: ids.shape[1]]
        states = self.norm(vectors + positions) + self.widen(self.adjustments(ids))
        means, states = _through(self.layers, states, packing)
        return self.head(means), states


class Upper(nn.Module):
    """From the lower layers' states to a vector of meaning, and a logit for each head."""

    def __init__(self, base: nn.Module) -> None:
        super().__init__()
        self.layers = base.encoder.layer[LOWER_LAYERS:]
        self.head = nn.Linear(DIMENSIONS, len(HEADS))

    def forward(self, states: Tensor, packing: Packing | None = None) -> tuple[Tensor, Tensor]:
        means, _ = _through(self.layers, states, packing)
        return means, self.head(means)


def _through(layers: nn.ModuleList, states: Tensor, packing: Packing | None) -> tuple[Tensor, Tensor]:
    """Each text's mean of the last layer's states, and the states."""
    for layer in layers:
        states = layer(states, packing.mask if packing else None)
    return packing.shares @ states.flatten(0, 1) if packing else _mean(states), states


def _mean(states: Tensor) -> Tensor:
    """As a product, which ONNX Runtime works out many times faster than a mean over this axis."""
    return (torch.ones_like(states[:, None, :, 0]) @ states)[:, 0] / states.shape[1]


def pack(texts: Sequence[list[int]]) -> tuple[Array, Packing]:
    """Token ids in rows of equal length, filled first-fit, so that next to no time goes to padding."""
    rows: list[list[tuple[int, int, int]]] = []
    for n in sorted(range(len(texts)), key=lambda n: -len(texts[n])):
        row = next((row for row in rows if len(row) + len(texts[n]) <= MAX_TOKENS), None)
        if row is None:
            rows.append(row := [])
        row += [(token, position, n) for position, token in enumerate(texts[n])]
    cells = np.array([row + [(PADDING, 0, -1)] * (MAX_TOKENS - len(row)) for row in rows])
    _, positions, owners = torch.tensor(cells).unbind(2)
    mask = (owners[:, None, :, None] != owners[:, None, None]) * -1e4
    members = torch.arange(len(texts))[:, None] == owners.flatten()
    return cells[..., 0], Packing(positions, mask, members / members.sum(1, keepdim=True))


def pretrained() -> nn.Module:
    return AutoModel.from_pretrained(
        BASE,
        num_hidden_layers=LOWER_LAYERS + UPPER_LAYERS,
        add_pooling_layer=False,
        hidden_dropout_prob=0.0,
        attention_probs_dropout_prob=0.0,
        attn_implementation="eager",
    )


def export(lower: Lower, upper: Upper, folder: Path) -> None:
    ids, vectors = torch.ones((1, 8), dtype=torch.int64), torch.ones((1, 8, DIMENSIONS))
    _export(lower, {"ids": ids, "vectors": vectors}, folder / LOWER_FILE)
    _export(upper, {"states": vectors}, folder / UPPER_FILE)


def _export(module: nn.Module, inputs: dict[str, Tensor], path: Path) -> None:
    with TemporaryDirectory() as scratch:
        full_size, axes = Path(scratch, path.name), {name: {1: "tokens"} for name in inputs}
        torch.onnx.export(
            module, (*inputs.values(),), full_size, input_names=[*inputs], dynamic_axes=axes, dynamo=False
        )
        # Seven-bit weights cannot overflow on processors without VNNI, so every machine gives the same scores.
        quantize_dynamic(full_size, path, per_channel=True, reduce_range=True)
