"""Sorts the examples of generated text by the age of their generators.

One model for all of them learns what old generators got wrong, and then misses most of what today's write.
"""

from collections.abc import Mapping

from msgspec.structs import replace

from streamstylo.training.corpora import Example

# Public corpora written by models from before 2025. Any other source counts as today's.
OLDER_SOURCES = {
    *("authormimic", "autextification", "biscope", "detectgpt_family", "detectrl", "election24", "evobench_social"),
    *("hart_humanised", "m4_multilingual", "maide_up", "mixset", "outfox", "realdet", "salminen", "tweepfake"),
}
# Corpora of spam that people wrote. Without their adverts, the topic of spam would pass for a sign of a machine.
HUMAN_SOURCES = {
    *("blog_podcast", "email_enron", "email_spamassassin", "ham_jobs_hn", "sms_mishra", "sms_spamhunter", "sms_super"),
    *("sms_uci", "stackexchange", "telegram_antispambot", "telegram_tgspam", "youtube_uci"),
}
MODEL_WRITTEN = "written_"  # the start of the names of the project's own examples of spam and of honest posts


def by_generation(tasks: Mapping[str, list[Example]]) -> dict[str, list[Example]]:
    """`generated` has today's machine text and all human text, and `older` the rest of the machine text."""
    found: dict[str, list[Example]] = {"generated": [], "older": []}
    for example in tasks["generated"]:
        found["older" if example.label and example.source in OLDER_SOURCES else "generated"].append(example)
    # No public corpus has as much casual machine text as these.
    written = (example for example in tasks["spam"] if example.source.startswith(MODEL_WRITTEN))
    found["generated"] += [replace(example, label=1, source=f"{MODEL_WRITTEN}{example.label}") for example in written]
    found["generated"] += [replace(example, label=0) for example in tasks["spam"] if example.source in HUMAN_SOURCES]
    return found
