"""Prunes and compresses a pretrained model's token vectors."""

import json
from base64 import b64decode
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import regex
from sentencepiece.sentencepiece_model_pb2 import ModelProto  # type: ignore[attr-defined]
from sklearn.cluster import KMeans
from tokenizers import Tokenizer

from streamstylo.features.ngrams import Array
from streamstylo.text.token_table import CODE_DIMENSIONS, MAX_CHARS, TABLE_FILE, TOKENIZER_FILE

BASE = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
TOKENS = 110_000  # of 250,000. A dropped word is still read, in shorter pieces
SPECIAL_TOKENS = 4  # start, padding, end and unknown come first
MIN_USES = 2  # a token that the training texts use this often is kept, however rare elsewhere
CODEBOOK_SAMPLE = 200_000  # far more than 256 centres need
# The scripts of the languages that the pretrained model was taught to align.
KNOWN_SCRIPTS = regex.compile(
    r"[\p{Latin}\p{Cyrillic}\p{Greek}\p{Arabic}\p{Hebrew}\p{Devanagari}\p{Thai}\p{Han}\p{Hiragana}\p{Katakana}"
    r"\p{Hangul}\p{Common}\p{Inherited}]+"
)


def write_token_table(tokenizer: Tokenizer, vectors: Array, texts: Sequence[str], folder: Path) -> None:
    """`tokenizer` is a Unigram model that lists its most frequent tokens first. `vectors` has a row for each."""
    tokenizer.no_padding()
    tokenizer.no_truncation()
    description = json.loads(tokenizer.to_str())
    vocabulary = description["model"]["vocab"]
    encodings = tokenizer.encode_batch_fast([text[:MAX_CHARS] for text in texts])
    uses = Counter(token for encoding in encodings for token in encoding.ids)

    def is_needed(n: int) -> bool:
        return n < SPECIAL_TOKENS or uses[n] >= MIN_USES or len(vocabulary[n][0]) == 1

    usable = [n for n, (piece, _) in enumerate(vocabulary) if KNOWN_SCRIPTS.fullmatch(piece) and piece != "<mask>"]
    kept = sorted(sorted(usable, key=lambda n: not is_needed(n))[:TOKENS])
    model = sentencepiece_model([vocabulary[n] for n in kept], description["normalizer"]["precompiled_charsmap"])
    (folder / TOKENIZER_FILE).write_bytes(model)
    np.savez(folder / TABLE_FILE, **_quantise(vectors[kept]))  # type: ignore[arg-type]


def sentencepiece_model(vocabulary: Sequence[tuple[str, float]], character_map: str) -> bytes:
    """The same tokenizer for SentencePiece, which runs it in a fifth of the time and the memory."""
    model, kinds = ModelProto(), ModelProto.SentencePiece
    # A post cannot spell out a control token, such as "</s>".
    special = [*[kinds.CONTROL] * (SPECIAL_TOKENS - 1), kinds.UNKNOWN]
    for n, (piece, score) in enumerate(vocabulary):
        model.pieces.add(piece=piece, score=score, type=special[n] if n < SPECIAL_TOKENS else kinds.NORMAL)
    model.normalizer_spec.precompiled_charsmap = b64decode(character_map)
    return model.SerializeToString()


def _quantise(vectors: Array) -> dict[str, Array]:
    centre = vectors.mean(axis=0)
    scales = (vectors - centre).std(axis=1)
    parts = ((vectors - centre) / scales[:, None]).reshape(-1, CODE_DIMENSIONS)
    sample = parts[np.random.default_rng(0).integers(len(parts), size=CODEBOOK_SAMPLE)]
    clusters = KMeans(256, n_init=1, max_iter=50, random_state=0).fit(sample)
    codes = clusters.predict(parts).astype(np.uint8).reshape(len(vectors), -1)
    # Centres lie nearer zero than their points, so each row is stretched back to its length.
    scales /= clusters.cluster_centers_[codes].reshape(len(vectors), -1).std(axis=1)
    return {
        "codes": codes,
        "codebook": clusters.cluster_centers_,
        "scales": scales.astype(np.float16),
        "centre": centre,
    }
