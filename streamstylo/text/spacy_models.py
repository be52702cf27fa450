"""Finds spaCy's trained pipelines, fetching each once into the cache.

`python -m streamstylo.text.spacy_models en es el` fetches ahead of time.
"""

import sys
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock

from streamstylo import conda_forge
from streamstylo.cache import cache_folder
from streamstylo.errors import UserError

SERIES = "3.8"
MODELS = {
    **{lang: f"{lang}_core_news_sm" for lang in "ca da de fi fr hr it lt mk nb nl pl pt ro sl sv".split()},  # noqa: SIM905
    "en": "en_core_web_sm",
    "es": "es_core_news_md",
    "el": "el_core_news_md",
    "no": "nb_core_news_sm",  # CLD2's and most platforms' code for Bokmål
}
# The stream fetches only these by itself: each model costs a worker 50 to 300 MB, and the Greek one is non-commercial.
STREAM_LANGUAGES = ("en", "es")


def find_model(lang: str) -> Path | None:
    """The folder of a model that is in the cache or installed as a package."""
    if lang not in MODELS:
        return None
    if (_cached(lang) / "config.cfg").exists():
        return _cached(lang)
    package = find_spec(MODELS[lang])
    return _data_folder(Path(package.origin).parent) if package and package.origin else None


def fetch_model(lang: str) -> Path:
    """The folder of a language's model, fetched from the conda-forge channel if it is not here yet."""
    if lang not in MODELS:
        raise UserError(f"There is no spaCy model for the language {lang!r}. There are: {', '.join(sorted(MODELS))}.")
    if found := find_model(lang):
        return found
    target = _cached(lang)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{target}.lock"), TemporaryDirectory(dir=target.parent) as scratch:
            if not target.exists():
                _download(MODELS[lang], Path(scratch)).rename(target)
    except (conda_forge.FetchError, OSError) as error:
        raise UserError(
            f"The spaCy model {MODELS[lang]} is missing and could not be fetched ({error}). "
            f"Install it with: python -m spacy download {MODELS[lang]}"
        ) from None
    return target


def _cached(lang: str) -> Path:
    return cache_folder() / "spacy" / f"{MODELS[lang]}-{SERIES}"


def _data_folder(package: Path) -> Path | None:
    return next((config.parent for config in package.glob("*/config.cfg")), None)


def _download(name: str, scratch: Path) -> Path:
    conda_forge.unpack(scratch / "package", f"spacy-model-{name} {SERIES}.*")
    folder = _data_folder(scratch / "package" / "site-packages" / name)
    if folder is None:
        raise conda_forge.FetchError("the package holds no pipeline")
    return folder


if __name__ == "__main__":
    try:
        for code in sys.argv[1:] or STREAM_LANGUAGES:
            print(fetch_model(code))
    except UserError as problem:
        sys.exit(f"Error: {problem}")
