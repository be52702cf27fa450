"""Rules that map a platform's records to events. Presets and the operator's own field expressions are made of them."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal
from urllib.parse import quote

from msgspec import Struct

from streamstylo.errors import BadRecord
from streamstylo.sources.expressions import Getter, compile_expression, is_true
from streamstylo.sources.values import as_name, as_text

Record = dict[str, Any]
Markup = Callable[[str], tuple[str, list[str]]]  # text -> ordinary text, and the link targets it hid

MAX_ENVELOPE_DEPTH = 60  # replies nest as envelopes; the limit keeps clear of Python's recursion limit
MAX_INNER_RECORDS = 20_000  # bounds the events, and so the time, that one record can bring
INNER_SLICE = f":{MAX_INNER_RECORDS + 1}"  # enough of a list to see that it is too long
FOLDER_KEY = "_folder"  # given to each record of an export: the name of the folder that its file lies in
MAX_COMPARED_PARTS = 500  # with the text, which takes as long as the text is; no platform allows so many
_QUOTE_MARKS = re.compile(r"^[ \t]*>[> \t]*", re.MULTILINE)
_UNESCAPED_IN_URL = re.compile(r"[\w!$:@.~-]+", re.ASCII)


class Parts(Struct):
    """What a message shows beside the text that the account typed. The lists may nest, and only strings count."""

    words: list[Any] = []
    links: list[Any] = []
    files: int = 0

    def add(self, other: "Parts | None") -> None:
        if other:
            self.words += other.words
            self.links += other.links
            self.files += other.files


class Rule:
    """If `when` and `also` hold for a record, it is of this `kind`, and the other expressions give its fields.

    An envelope holds the records that `inner` finds, and each of them gets the envelope's other fields as defaults.
    A list as `id` is joined with colons, a list as `text` or `quoted` with line breaks, and one as `name` with spaces.
    `shown` finds words that the account did not type as its message, and `parts` finds them with links and files.
    """

    def __init__(
        self,
        kind: Literal["post", "delete", "erase", "skip", "envelope"],
        when: str | Getter,
        also: Getter | None = None,
        /,
        **fields: str | Getter,
    ) -> None:
        self.kind = kind
        first = _getter(when)
        self.when = first if also is None else lambda record: is_true(first(record)) and also(record)
        self._fields = {name: _getter(how) for name, how in fields.items()}

    def read(self, record: Record) -> Record:
        return {name: get(record) for name, get in self._fields.items()}


@dataclass(frozen=True)
class Preset:
    """The first rule that holds decides. A record for which none holds is not this platform's."""

    rules: tuple[Rule, ...]
    markup: Markup | None = None
    # Where an export lists its records. They are read one at a time, if the key that they need has come before.
    list_keys: Mapping[str, str | None] = field(default_factory=dict)
    export_files: str | None = None  # a pattern for the files to read in an export's folder or ZIP archive
    keeps_empty: bool = False
    is_own_row: Callable[[Record], bool] | None = None  # knows the platform's CSV, which is read without `--source` too

    def rule_for(self, record: Record) -> Rule | None:
        for rule in self.rules:
            if is_true(rule.when(record)):
                return rule
        return None

    def fits(self, record: Record, *, as_event: bool = False) -> bool:
        """With `as_event`, what this platform would skip does not fit: those rules are loose."""
        try:
            return all(rule and not (as_event and rule.kind == "skip") for rule, _ in self.unpack(record))
        except BadRecord:
            return False

    def unpack(self, record: Record) -> Iterator[tuple[Rule | None, Record]]:
        """Each record inside the envelopes, with its rule."""
        for count, found in enumerate(self._unpack(record, 0)):
            if count == MAX_INNER_RECORDS:
                raise BadRecord(f"the record holds more than {MAX_INNER_RECORDS:,} others")
            yield found

    def _unpack(self, record: Record, depth: int) -> Iterator[tuple[Rule | None, Record]]:
        rule = self.rule_for(record)
        if rule is None or rule.kind != "envelope":
            yield rule, record
            return
        defaults = rule.read(record)
        inner = defaults.pop("inner")
        for item in inner if isinstance(inner, list) else [inner]:
            if not isinstance(item, dict) or depth > MAX_ENVELOPE_DEPTH:
                raise BadRecord("the record's envelope holds no message")
            yield from self._unpack(defaults | item if defaults else item, depth + 1)

    def fields(self, rule: Rule, record: Record) -> Record | None:
        """The event's fields under the contract's names, or None if there is nothing to read."""
        if rule.kind == "skip":
            return None
        fields = rule.read(record)
        for key in ("id", "former_id"):
            if isinstance(fields.get(key), list):
                names = [as_name(part, "id") for part in fields[key]]
                fields[key] = ":".join(filter(None, names)) if names and names[-1] else None
        if rule.kind != "post":
            return fields
        if isinstance(fields.get("name"), list):
            fields["name"] = " ".join(_strings(fields["name"]))
        text, links, words = _joined(fields.get("text"), "text"), fields.get("links"), fields.get("shown")
        if parts := fields.get("parts"):
            words, links = [words, parts.words], [links, parts.links]
            fields["attachments"] = max(parts.files, 0)
        hidden: list[str] = []
        if self.markup and text:
            text, hidden = self.markup(text)
        shown = self._shown(_strings(words), text, hidden) if words else ""
        if links or hidden:
            visible = set(text.split())
            links = [link for link in dict.fromkeys(hidden + _strings(links)) if link not in visible]
        if shown and not text:
            text, shown, fields["forwarded"] = shown, "", True
        if not (text or links or fields.get("attachments") or self.keeps_empty):
            return None
        fields["text"], fields["links"], fields["forwarded"] = text, links, bool(fields.get("forwarded"))
        fields["quoted"] = shown or _joined(fields.get("quoted") or "", "quoted")
        return fields

    def _shown(self, parts: list[str], text: str, hidden: list[str]) -> str:
        """The parts that say more than the text, as one text. Their links are added to `hidden`."""
        kept: dict[str, None] = {}
        for number, part in enumerate(dict.fromkeys(parts)):
            if self.markup:
                part, targets = self.markup(part)
                hidden += targets
            if number >= MAX_COMPARED_PARTS or part.strip() not in text:
                kept[part.strip()] = None
        shown = "\n".join(kept)
        return _QUOTE_MARKS.sub("", shown) if ">" in shown else shown  # a quotation in a quotation would go unread


def one_of(path: str, *values: str) -> str:
    """An expression that holds if the path has one of these values."""
    return f"contains(`{json.dumps(values)}`, {path})"


def address(template: str, *parts: str) -> Getter:
    """A URL with the value of an expression at each `{}`. None unless all of them are ids."""
    getters = [compile_expression(part) for part in parts]

    def fill(record: Record) -> str | None:
        values = []
        for get in getters:
            if not (value := get(record)) or type(value) not in (str, int):
                return None
            part = str(value)
            values.append(part if _UNESCAPED_IN_URL.fullmatch(part) else quote(part, safe="!$:@"))
        return template.format(*values)

    return fill


def _getter(how: str | Getter) -> Getter:
    return compile_expression(how) if isinstance(how, str) else how


def _flat(value: Any) -> list[Any]:
    if isinstance(value, list):
        return [leaf for item in value for leaf in _flat(item)]
    return [] if value is None or value is False or value == "" else [value]


def _strings(value: Any) -> list[str]:
    return [leaf for leaf in _flat(value) if isinstance(leaf, str)]


def _joined(value: Any, what: str) -> str:
    return value if isinstance(value, str) else "\n".join([as_text(part, what) for part in _flat(value)])
