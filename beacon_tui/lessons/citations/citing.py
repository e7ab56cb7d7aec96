"""What a lesson depends on in its checkout: worked out from its words, or typed by a reviewer."""

import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from beacon_index.checkout.citations import Tree, UnsureError, examine, parse, root_of
from beacon_index.checkout.citations.checks import holds_quote
from beacon_index.checkout.citations.tree import GENERATED
from beacon_index.checkout.projects import locate
from beacon_index.model import Content, Event, Evidence, Lesson, Project, UserError, one_line
from beacon_tui.lessons.citations import mentions
from beacon_tui.lessons.wording import MOST_CITATIONS
from beacon_tui.workspace import Workspace

_SECONDS = 3
_LOCAL = re.compile(
    r"(?:^|/)\.env(?!.*(?:example|sample|template|dist))(?:\.[\w.]+)?$"
    r"|\.(?:local(?:\.\w+)?|log|pyc|db|sqlite3?|pid|tmp)$"
)
_QUOTABLE = re.compile(r"(?=.*\w.*[ =(:].*\w)[^`]{10,200}")


def suggested(content: Content, evidence: Sequence[Evidence], project: Project) -> list[str]:
    """What the text relies on and the checkout has now. Empty without a checkout."""
    trees = [] if content.personal else _trees(project, evidence)
    return _CitationFinder(trees[0], evidence).citations(content) if trees else []


def objections(
    citations: Sequence[str], project: Project, evidence: Sequence[Evidence] = ()
) -> list[str]:
    """A sentence for each citation that is wrong. Without a checkout, only its form counts."""
    trees, found = _trees(project, evidence), []
    for typed in filter(str.strip, citations):
        try:
            parse(typed)
        except ValueError as error:
            faults = [str(error)]
        else:
            faults = [_fault(tree, typed) for tree in trees]
        if faults and all(faults):
            found.append(f"The citation “{one_line(typed, 80)}” {faults[0]}.")
    return found


def with_citations(content: Content, lesson: Lesson) -> Content:
    """The text that is about to be approved for `lesson`, with its citations settled."""
    before, cited = lesson.content, content.citations
    if content.personal:
        return _citing(content, None)
    if cited is not None:
        # Those that were approved before, here or elsewhere, may hold on another branch.
        is_vouched = lesson.is_live or lesson.replaces or lesson.origin in ("repository", "file")
        typed = [one for one in cited if not (is_vouched and one in (before.citations or ()))]
        if typed and (wrong := objections(typed, lesson.project, lesson.evidence)):
            raise UserError(wrong[0])
    if not (trees := _trees(lesson.project, lesson.evidence)):
        return content
    finder = _CitationFinder(trees[0], lesson.evidence)
    found = finder.citations(content)
    has_file = lesson.link and lesson.link.in_repository and not lesson.unshared
    if has_file and _citing(content, None) == before and cited in (None, found):
        return before  # Left to `settle`, so that accepting a shared file does not rewrite it.
    if cited is None:
        return _citing(content, found)
    if cited != before.citations or (content.title, content.body) == (before.title, before.body):
        return content
    # The words changed and the list was left alone, so it follows them.
    had, has, old = _relied_on(before), _relied_on(content), finder.citations(before)
    kept = [one for one in cited if one in found or _key(one) in has or _key(one) not in had]
    new = [one for one in found if one not in (*old, *kept)]
    return _citing(content, [*kept, *new][:MOST_CITATIONS])


def settle(workspace: Workspace) -> None:
    """Give citations to the live lessons that came without any. It is no change to their files."""
    store = workspace.lessons
    with store.db.transaction():
        for project, ids in store.uncited():
            for tree in _trees(project, (), seconds=60)[:1]:
                for lesson in store.find_all(ids):
                    found = _CitationFinder(tree, lesson.evidence).citations(lesson.content)
                    content, link = _citing(lesson.content, found), lesson.link
                    if link and not lesson.has_own_changes:
                        cited = lesson.model_copy(update={"content": content})
                        link = link.model_copy(update={"ours": cited.version})
                    store.amend(lesson.id, content=content, link=link)


def _citing(content: Content, citations: list[str] | None) -> Content:
    return content.model_copy(update={"citations": citations})


def _relied_on(content: Content) -> str:
    return "\n".join(one.text for one in mentions.passages(content) if one.stance == "relies")


def _key(typed: str) -> str:
    """The part of a citation that a lesson's words would hold."""
    with suppress(ValueError):
        citation = parse(typed)
        return citation.quote or citation.name.rpartition("/")[2]
    return typed


def _trees(project: Project, evidence: Sequence[Evidence], seconds: float = _SECONDS) -> list[Tree]:
    """The project's checkouts: where its sessions ran, where the reviewer is, and its own."""
    directories = [event.cwd for cited in evidence for event in cited.events]
    with suppress(OSError):  # The current directory may have been deleted.
        directories.append(str(Path.cwd()))
    roots = (root_of(one, project.path) for one in dict.fromkeys([*directories, project.path]))
    return [
        Tree(root, seconds)
        for root in dict.fromkeys(roots)
        if root and (project.id in locate(str(root))[:2] or root == Path(project.path).resolve())
    ]


def _fault(tree: Tree, typed: str) -> str:
    citation = parse(typed)
    with suppress(UnsureError, OSError):
        if citation.kind in ("path", "line"):
            if not tree.has(citation.name):
                return "is not in the checkout; correct it or remove it"
            if not _is_cloned(tree, citation.name):
                return "is ignored or generated, so a fresh clone lacks it; remove it"
            if citation.quote and not holds_quote(tree.text(citation.name), citation.quote):
                return "quotes a line that is not in that file; correct it or remove it"
        elif examine(tree, [typed]).gone:
            return "is not defined in the checkout; correct it or remove it"
    return ""


def _is_cloned(tree: Tree, path: str) -> bool:
    """Git tracks it, or will once it is committed."""
    inside = (one for one in tree.files if one.startswith(f"{path}/"))
    return any(
        tree.files[one] != "?" or (GENERATED.isdisjoint(one.split("/")) and not _LOCAL.search(one))
        for one in ([path] if path in tree.files else inside)
    )


class _CitationFinder:
    """Evidence may be a whole session, so it counts only where the lesson's words point at it."""

    def __init__(self, tree: Tree, evidence: Sequence[Evidence]) -> None:
        self._tree = tree
        self._events = [event for cited in evidence for event in cited.events]
        self._touched = list(dict.fromkeys(filter(None, map(self._file_of, self._events))))

    def citations(self, content: Content) -> list[str]:
        found: list[str] = []
        with suppress(UnsureError, OSError):
            for citation in self._named(list(mentions.passages(content))):
                finding = examine(self._tree, [citation])
                if not (finding.gone or finding.moved or finding.unchecked or citation in found):
                    found.append(citation)
        quoted = {parse(one).name for one in found if parse(one).quote}
        return [one for one in found if one not in quoted][:MOST_CITATIONS]

    def _named(self, passages: list[mentions.Passage]) -> Iterator[str]:
        relied = [one for one in passages if one.stance == "relies"]
        made = {
            self._path(word, one.text)
            for one in passages
            for word, is_made in mentions.paths(one.text)
            if is_made or one.stance == "creates"
        }
        files = []
        for passage in relied:
            # In prose, "make" and "just" are mostly English.
            yield from (
                target
                for target in mentions.targets(passage.text)
                if passage.is_code or self._is_command(target)
            )
            for word, _ in mentions.paths(passage.text):
                if (path := self._path(word, passage.text)) and path not in made:
                    files.append(path)
                    yield path
        names = {one.text.rstrip(".,") for one in relied}
        yield from (one for one in self._ran() if _key(one) in names and one not in made)
        for passage in relied:
            if passage.is_code and _QUOTABLE.fullmatch(passage.text):
                yield from self._lines(" ".join(passage.text.split()), files, made)

    def _is_command(self, target: str) -> bool:
        runner, _, name = target.partition(" ")
        is_word = re.fullmatch(r"(?i)sure|it|the|a|all|use|run|do|check|changes?", name)
        return runner not in ("make", "just") or not is_word or target in self._ran()

    def _ran(self) -> Iterator[str]:
        """The targets and scripts of the commands that worked."""
        for event in self._events:
            if event.command and event.outcome == "ok":
                yield from mentions.targets(event.command[:2000])

    def _lines(self, quote: str, named: list[str], made: set[str | None]) -> Iterator[str]:
        """In a file that only the evidence names, the quote has to be most of a line."""
        if any(mentions.targets(quote)) or any(path in quote for path in named):
            return
        for path in [*named, *self._touched[:20]]:
            if path in made or path.endswith((".md", ".rst")) or not _is_cloned(self._tree, path):
                continue
            with suppress(UnsureError):
                lines = (line for line in self._tree.text(path).splitlines() if quote in line)
                if any(path in named or len(line.strip()) < 2 * len(quote) for line in lines):
                    yield f"{path}: {quote}"
                    return

    def _path(self, word: str, command: str) -> str | None:
        """From the root, from a `cd` before it, or as the one file that ends so."""
        path = posixpath.normpath(word.removeprefix(f"{self._tree.root}/"))
        if path.startswith(("/", "..", "~")) or path == ".":
            return None
        folders = [*re.findall(r"\bcd ([\w./-]+)", command), ""]
        options = [posixpath.normpath(posixpath.join(one, path)) for one in folders]
        if not any(os.path.lexists(self._tree.root / one) for one in options):
            ending = [one for one in self._touched if one.endswith(f"/{path}")]
            ending = ending or [one for one in self._tree.files if one.endswith(f"/{path}")]
            options = ending if len(ending) == 1 else []
        return next((one for one in options if _is_cloned(self._tree, one)), None)

    def _file_of(self, event: Event) -> str:
        path = Path(event.cwd or self._tree.root, event.path)
        is_inside = event.path and path.is_relative_to(self._tree.root)
        return path.relative_to(self._tree.root).as_posix() if is_inside else ""
