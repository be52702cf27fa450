"""Builds a bundle from a corpora folder. Parts that are not trained come from an existing bundle."""

import logging
import shutil
from collections.abc import Collection
from pathlib import Path
from tempfile import TemporaryDirectory

from streamstylo.detectors.bundle import MANIFEST, Bundle
from streamstylo.errors import UserError
from streamstylo.text import encoder
from streamstylo.training.corpora import Corpora

log = logging.getLogger(__name__)

NEEDS = {
    "encoder": ("generated", "translated", "accounts"),
    "spam": ("spam",),
    "prose": ("generated", "translated"),
    "mismatch": ("accounts",),
}


def build_bundle(
    corpora: Path, out: Path, base: Bundle, *, parts: Collection[str], leave_out: Collection[str], encoder_steps: int
) -> Bundle:
    """Without `parts`, train each part but the encoder for which `corpora` has data."""
    if out.exists() and any(out.iterdir()) and not (out / MANIFEST).exists():
        raise UserError(f"{out} holds other files. Name a new folder, or a bundle to replace.")
    tasks = Corpora(corpora, leave_out)

    def is_possible(part: str) -> bool:
        return all(tasks[task] for task in NEEDS[part])

    wanted = {*parts} or {part for part in NEEDS if part != "encoder" and is_possible(part)}
    if "encoder" in wanted:
        wanted.add("prose")  # which holds the encoder's calibration
    lacking = [part for part in sorted(wanted) if not is_possible(part)]
    if lacking or not wanted:
        needs = "; ".join(f"{part} needs {' and '.join(NEEDS[part])}" for part in lacking or NEEDS)
        raise UserError(f"{corpora} lacks training files, which are named TASK/SOURCE.train.jsonl: {needs}.")
    # Built aside, so that a failure leaves an existing bundle as it was.
    with TemporaryDirectory() as scratch:
        for file in filter(Path.is_file, base.folder.iterdir()):
            shutil.copyfile(file, Path(scratch, file.name))
        bundle = Bundle.open(scratch)
        for part in (part for part in NEEDS if part in wanted):
            log.info("Training %s", part)
            _train(part, tasks, bundle, encoder_steps)
        shutil.copytree(scratch, out, dirs_exist_ok=True, copy_function=shutil.copyfile)
        out.chmod(0o755)
    return Bundle.open(out)


def _train(part: str, tasks: Corpora, bundle: Bundle, encoder_steps: int) -> None:
    """Each part imports only its own libraries."""
    if part == "spam":
        from streamstylo.detectors.spam.training import train_spam

        other = tasks["generated"] + tasks["translated"] + tasks["verification"]
        train_spam(tasks["spam"], tasks["accounts"], other, bundle)
    elif part == "prose":
        from streamstylo.detectors.machine_text.training import train_prose

        train_prose(tasks, bundle)
    elif part == "mismatch":
        from streamstylo.detectors.mismatch.training import train_mismatch

        train_mismatch(tasks["accounts"], bundle)
    else:
        try:
            from streamstylo.detectors.machine_text.encoder_training import BASE, train_encoder
        except ModuleNotFoundError as error:
            raise UserError(f'Training the encoder needs {error.name}: pip install ".[train]" in a clone.') from None
        train_encoder(tasks, encoder_steps, bundle.folder)
        sources = sorted({e.source for task in NEEDS["encoder"] for e in tasks[task] if e.lang == encoder.LANGUAGE})
        bundle.register("encoder", encoder.MODEL_FILE, sources, {"base": BASE, "steps": encoder_steps})
