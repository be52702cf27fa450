"""Two weeks of an allotment society's chat. Every post and account is invented, and was written by a language model.

That includes the posts that imitate machine translation, and those that stand for honest people.
"""

from pathlib import Path

SAMPLE = Path(__file__).with_name("sample.jsonl")
