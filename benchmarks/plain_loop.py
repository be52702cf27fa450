"""The yardstick of `scan --depth full`: spaCy, LanguageTool and River, called post by post.

python -m benchmarks.plain_loop LANGUAGETOOL_URL POSTS.jsonl
"""

import json
import sys
from collections import Counter
from pathlib import Path

import spacy
from language_tool_python import LanguageTool
from river import linear_model, preprocessing

from streamstylo.text.spacy_models import fetch_model


def main() -> None:
    nlp, checker = spacy.load(fetch_model("en")), LanguageTool("en-US", remote_server=sys.argv[1])
    models = {
        name: preprocessing.StandardScaler() | linear_model.LogisticRegression()
        for name in ("spam", "generated", "translated")
    }
    with Path(sys.argv[2]).open(encoding="utf-8") as lines:
        for post in map(json.loads, lines):
            text = post["text"][:2000]
            features = Counter(name for token in nlp(text) for name in (token.pos_, token.dep_, token.lower_))
            features.update(match.rule_id for match in checker.check(text))
            scores = {name: model.predict_proba_one(features)[True] for name, model in models.items()}
            print(json.dumps({"id": post["id"], **scores}))


if __name__ == "__main__":
    main()
