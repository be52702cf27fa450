"""A model bundle: a folder with a manifest, plain arrays and ONNX files."""

import shutil
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import msgspec
import numpy as np
from msgspec import Struct
from xxhash import xxh3_64_hexdigest

from streamstylo.errors import UserError
from streamstylo.features.ngrams import Array
from streamstylo.text.encoder import FILES, Encoder
from streamstylo.versioned import read_versioned

FORMAT = 1
MANIFEST = "manifest.json"
ENCODER = "multilingual_encoder"  # the part `encoder` is the English one in bundles of 0.1.0
SHIPPED = Path(__file__).parent.parent / "models"


class Part(Struct):
    digest: str
    sources: list[str]
    settings: dict[str, Any] = {}


class Manifest(Struct):
    format: int
    parts: dict[str, Part] = {}


class Bundle:
    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self.folder = folder
        self.manifest = manifest

    @classmethod
    def open(cls, folder: str | Path | None = None) -> "Bundle":
        """The bundle in `folder`, or the shipped one."""
        folder = Path(folder or SHIPPED)
        return cls(folder, read_versioned(folder / MANIFEST, Manifest, FORMAT, "bundle manifest"))

    @property
    def version(self) -> str:
        return xxh3_64_hexdigest(msgspec.json.encode(self.manifest, order="sorted"))[:12]

    @property
    def encoder_source(self) -> "Bundle":
        """This bundle, or the shipped one for a bundle of 0.1.0, which has no multilingual encoder."""
        return self if ENCODER in self.manifest.parts else Bundle.open()

    @cached_property
    def encoder(self) -> Encoder:
        return Encoder(self.encoder_source.folder)

    @property
    def encoder_digest(self) -> str:
        return self.encoder_source.manifest.parts[ENCODER].digest

    def adopt_encoder(self) -> None:
        """Keep a copy of the shipped encoder, as parts that are fitted on it now will not suit a later release's."""
        if (source := self.encoder_source) is not self:
            for file in FILES:
                shutil.copyfile(source.folder / file, self.folder / file)
            self.manifest.parts[ENCODER] = source.manifest.parts[ENCODER]
            self._write_manifest()

    def read(self, name: str) -> tuple[dict[str, Array], Part]:
        """A part's arrays, with half-precision ones widened."""
        try:
            with np.load(self.folder / f"{name}.npz") as stored:
                arrays = {key: stored[key] for key in stored}
            part = self.manifest.parts[name]
        except (OSError, ValueError, KeyError, BadZipFile) as error:
            raise UserError(f"Cannot read the {name} model in {self.folder}: {error}") from None
        return {key: a.astype(np.float32) if a.dtype == np.float16 else a for key, a in arrays.items()}, part

    def write(self, name: str, arrays: dict[str, Any], sources: list[str], settings: dict[str, Any]) -> None:
        np.savez(self.folder / f"{name}.npz", **arrays)
        self.register(name, f"{name}.npz", sources, settings)

    def register(self, name: str, file: str, sources: list[str], settings: dict[str, Any]) -> None:
        self.manifest.parts[name] = Part(xxh3_64_hexdigest((self.folder / file).read_bytes()), sources, settings)
        self._write_manifest()

    def remove(self, name: str, files: Iterable[str]) -> None:
        self.manifest.parts.pop(name, None)
        self._write_manifest()
        for file in files:
            (self.folder / file).unlink(missing_ok=True)

    def _write_manifest(self) -> None:
        (self.folder / MANIFEST).write_bytes(msgspec.json.format(msgspec.json.encode(self.manifest)) + b"\n")
