"""Builds a bundle from labelled examples and the bundle in use, and refuses one that measures worse."""

import logging
import shutil
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from streamstylo.detectors.bundle import ENCODER, MANIFEST, Bundle
from streamstylo.errors import UserError
from streamstylo.features.ngrams import hash_texts
from streamstylo.text import encoder
from streamstylo.training.corpora import Corpora, TooLittleData
from streamstylo.training.machine_text import by_generation
from streamstylo.training.trials import Trial

log = logging.getLogger(__name__)

# The tasks that each part learns from, in the order of training: the others are fitted on the encoder.
TASKS = {
    "encoder": ("spam", "generated", "translated", "accounts"),
    "spam": ("spam",),
    "prose": ("generated", "translated"),
    "mismatch": ("accounts",),
}
DOUBTFUL_SHARE = 0.08  # of honest posts: those that the n-grams find most like spam, and that the encoder will be given


@dataclass(frozen=True, kw_only=True)
class TrainingOptions:
    parts: Collection[str] = ()  # none: each but the encoder for which there is enough data
    from_scratch: bool = False
    force: bool = False  # write a bundle that measures worse
    encoder_steps: int


def build_bundle(tasks: Corpora, out: Path, base: Bundle, options: TrainingOptions) -> Bundle:
    if out.exists() and any(out.iterdir()) and not (out / MANIFEST).exists():
        raise UserError(f"{out} holds other files. Name a new folder, or a bundle to replace.")
    parts = _parts_to_train(tasks, options)
    # Built aside, so that a failure or a refusal leaves `out` as it was.
    with TemporaryDirectory() as scratch:
        for file in filter(Path.is_file, base.folder.iterdir()):
            shutil.copyfile(file, Path(scratch, file.name))
        bundle = Bundle.open(scratch)
        bundle.adopt_encoder()
        trials = _train_parts(parts, tasks, base, bundle, options)
        if (worse := [str(trial) for trial in trials if trial.is_worse]) and not options.force:
            raise UserError(
                f"Nothing was written, as the new bundle measures worse than the one in use ({'; '.join(worse)}). "
                "Check the labels, add more, or choose parts with --part. If the bundle in use was fitted on these "
                "same posts, it has an unfair lead: --force writes the new one anyway."
            )
        shutil.copytree(scratch, out, dirs_exist_ok=True, copy_function=shutil.copyfile)
        out.chmod(0o755)
    return Bundle.open(out)


def _parts_to_train(tasks: Corpora, options: TrainingOptions) -> list[str]:
    def has_data(part: str) -> bool:
        # Either kind of machine text can be added alone.
        enough = any if part == "prose" and not options.from_scratch else all
        return enough(tasks[task] for task in TASKS[part])

    wanted = {*options.parts} or {part for part in TASKS if part != "encoder" and has_data(part)}
    if "encoder" in wanted:
        wanted.update(("spam", "prose", "mismatch"))
    lacking = [part for part in sorted(wanted) if not has_data(part)]
    if lacking or not wanted:
        needs = "; ".join(f"{part} needs {' and '.join(TASKS[part])}" for part in lacking or TASKS)
        raise UserError(
            f"The data lacks training files, which are exported labels or are named TASK/SOURCE.train.jsonl: {needs}."
        )
    if "encoder" in wanted and not options.from_scratch:
        raise UserError("The encoder cannot be added to. Train the other parts, or replace them all: --from-scratch.")
    return [part for part in TASKS if part in wanted]


def _train_parts(
    parts: list[str], tasks: Corpora, base: Bundle, bundle: Bundle, options: TrainingOptions
) -> list[Trial]:
    """A part with too little data is left as it was, unless it was asked for by name or is the only one."""
    trials, skipped = [], []
    for part in parts:
        log.info("Training %s", part)
        try:
            new_trials = _train(part, tasks, base, bundle, options)
        except TooLittleData as error:
            if options.parts:
                raise
            skipped.append(str(error))
            continue
        for trial in new_trials:
            log.info("%s", trial)
        trials += new_trials
    if len(skipped) == len(parts):
        raise TooLittleData(" ".join(skipped))
    for message in skipped:
        log.warning("Left as it was. %s", message)
    return trials


def _train(part: str, tasks: Corpora, base: Bundle, bundle: Bundle, options: TrainingOptions) -> list[Trial]:
    """Each part imports only its own libraries."""
    if part == "spam":
        from streamstylo.detectors.spam.training.part import train_spam

        return train_spam(tasks, base, bundle, from_scratch=options.from_scratch)
    if part == "prose":
        from streamstylo.detectors.machine_text.training import train_prose

        return train_prose(tasks, base, bundle, from_scratch=options.from_scratch)
    if part == "mismatch":
        from streamstylo.detectors.mismatch.training import train_mismatch

        return train_mismatch(tasks, base, bundle, from_scratch=options.from_scratch)
    try:
        _train_encoder(tasks, bundle, options)
    except ModuleNotFoundError as error:
        raise UserError(f'Training the encoder needs {error.name}: pip install ".[train]" in a clone.') from None
    return []  # measured with the parts that are fitted on it


def _train_encoder(tasks: Corpora, bundle: Bundle, options: TrainingOptions) -> None:
    from streamstylo.detectors.spam.ngram_model import RECIPE
    from streamstylo.detectors.spam.stored import read_model
    from streamstylo.training.encoder.tuning import train_encoder
    from streamstylo.training.token_table import BASE

    honest = tasks["accounts"]
    margins = read_model(Bundle.open()).wording.letters.margins(hash_texts([e.text.folded for e in honest], RECIPE))
    doubtful = [honest[n] for n in margins.argsort()[round(len(honest) * (1 - DOUBTFUL_SHARE)) :]]
    examples = {task: tasks[task] for task in TASKS["encoder"]} | by_generation(tasks) | {"doubtful": doubtful}
    train_encoder(examples, options.encoder_steps, bundle.folder)
    sources = sorted({example.source for task in TASKS["encoder"] for example in tasks[task]})
    bundle.register(ENCODER, encoder.UPPER_FILE, sources, {"base": BASE, "steps": options.encoder_steps})
