"""The `verify` command."""

from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from streamstylo.cli.documents.job import Job, print_records
from streamstylo.cli.terminal import on_terminal, progress, say
from streamstylo.errors import UserError
from streamstylo.sources.inputs import printable
from streamstylo.stylometry.load import files_in, is_one_text, read_problems, read_text
from streamstylo.stylometry.texts import SHORT_WORDS, Problem
from streamstylo.stylometry.verification import Answer, Verifier, is_too_short
from streamstylo.text.document import Document


class _Solver:
    def __init__(self, job: Job, method: str, parse: bool) -> None:
        self._job, self._method, self._parse = job, method, parse
        self._document = lru_cache(maxsize=512)(self._annotate)  # problems often share texts

    @cached_property
    def verifier(self) -> Verifier:
        return Verifier.load()

    def has_impostors(self, problem: Problem) -> bool:
        return problem.lang in self.verifier.manifest.languages

    def documents(self, problem: Problem) -> tuple[list[Document], Document]:
        *known, unknown = (self._document(text, problem.lang) for text in (*problem.known, problem.unknown))
        return known, unknown

    def solve(self, problem: Problem) -> Answer:
        if is_too_short(problem.known, problem.unknown):
            self._job.say_once(f"With under {SHORT_WORDS} words on a side, the answer is unclear whatever the score.")
        if self._method == "kern":
            from streamstylo.stylometry import kern

            return kern.verify(*self.documents(problem))
        if not self.has_impostors(problem):
            which = "could not be told (give --lang)" if problem.lang == "und" else f"{problem.lang!r} has no impostors"
            self._job.say_once(
                f"The language {which}, so the texts are compared only with each other, which is much less reliable. "
                f"There are impostors for {', '.join(self.verifier.manifest.languages)}."
            )
        return self.verifier.verify(problem)

    def _annotate(self, text: str, lang: str) -> Document:
        return self._job.annotate([text], lang, grammar=True, parse=self._parse)[0]


def _fields(answer: Answer) -> dict[str, Any]:
    """A person gets the answer in words alone, as a yes beside "unclear" would be read as a yes."""
    return {"score": answer.score, "answer": answer.answer} if on_terminal() else answer._asdict()


def verify_one(
    job: Job, known: Sequence[Path], unknown: Path, method: str, report: Path | None, *, parse: bool
) -> None:
    paths = [*files_in(known), unknown]
    if other := next((path for path in paths if not is_one_text(path)), None):
        raise UserError(f"{other} is not one text file. A table of problems goes with --problems.")
    if unknown.resolve() in (path.resolve() for path in paths[:-1]):
        raise UserError(f"{unknown} is both the unknown text and one of the known ones.")
    if report and report.resolve() in (path.resolve() for path in paths):
        raise UserError(f"The report would overwrite {report}, which is one of the texts.")
    *texts, questioned = map(read_text, paths)
    problem = Problem.of(texts, questioned, job.lang, [printable(path) for path in paths])
    name = printable(unknown)
    solver = _Solver(job, method, parse)
    answer = solver.solve(problem)
    print_records([{"id": name, **_fields(answer)}])
    if report:
        from streamstylo.stylometry.report import render_verification

        with progress("Writing the report"):
            sides, impostors = solver.documents(problem), solver.has_impostors(problem)
            page = render_verification(*sides, Path(name).name, answer, method=method, impostors=impostors)
        try:
            report.write_text(page, encoding="utf-8")
        except OSError as error:
            raise UserError(f"Cannot write {report}: {error.strerror}") from None
        say(f"Wrote {report}.")


def verify_many(job: Job, path: Path, method: str, *, parse: bool) -> None:
    solver = _Solver(job, method, parse)
    problems = list(read_problems(path, job.reject, job.lang))
    if not problems and not job.rejected:
        raise UserError(f"There are no problems in {path}.")

    def answers() -> Iterator[dict[str, Any]]:
        with progress("Verifying", len(problems)) as advance:
            for problem_id, problem in problems:
                yield {"id": problem_id, **_fields(solver.solve(problem))}
                advance()

    print_records(answers())
