from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.containers import Grid, Vertical
from textual.widgets import Input, Label, Select, TextArea

from beacon_adapters.harnesses.names import NAMES, label_of
from beacon_index.model import KINDS, Content, Kind
from beacon_index.text.visible import visible
from beacon_tui.lessons.review.queue import Entry
from beacon_tui.ui.render import text as draw


class CitationsField(TextArea):
    """One citation a line. It shows what is suggested until the reviewer changes it."""

    def __init__(self) -> None:
        super().__init__(id="cites", compact=True, highlight_cursor_line=False)
        self._given: list[str] | None = None
        self._suggestion: str | None = ""

    @property
    def follows(self) -> bool:
        return self.text == self._suggestion

    @property
    def citations(self) -> list[str] | None:
        """Showing a suggestion changes nothing, since approval works the same one out."""
        if self.follows:
            return self._given
        return list(dict.fromkeys(filter(None, map(str.strip, self.text.splitlines()))))

    def fill(self, citations: list[str] | None, *, follows: bool) -> None:
        self._given, self.text = citations, visible("\n".join(citations or ()))
        self._suggestion = self.text if follows else None

    def suggest(self, citations: list[str]) -> None:
        text = visible("\n".join(citations))
        if self.follows and text != self.text:
            self.text = self._suggestion = text

    @on(TextArea.Changed)
    def _note_whose(self) -> None:
        if not self.follows:
            self._suggestion = None
        self.set_class(self.follows, "-suggested")
        self.placeholder = "none found; add files, one a line" if self.follows else "none"


class LessonForm(Vertical):
    """A lesson's fields, over the remarks on them."""

    def __init__(self, entry: Entry) -> None:
        super().__init__(id="form", classes="pane")
        self._live = entry.lesson if entry.lesson and entry.lesson.is_live else None
        self.title = Input(
            id="title", compact=True, select_on_focus=False, placeholder="An instruction"
        )
        self._when = Input(id="when", compact=True, select_on_focus=False, placeholder="when …")
        self._tags = Input(id="tags", compact=True, select_on_focus=False)
        kinds = [(kind.replace("_", " "), kind) for kind in KINDS]
        self._kind: Select[Kind] = Select(
            kinds, value=entry.content.kind, allow_blank=False, compact=True, id="kind"
        )
        scopes = [
            (draw.flat(entry.project.id), False),
            (draw.flat("personal: all projects"), True),
        ]
        self._scope = Select(
            scopes, value=entry.content.personal, allow_blank=False, compact=True, id="scope"
        )
        self.cites = CitationsField()
        self._guard = TextArea(
            id="guard",
            compact=True,
            highlight_cursor_line=False,
            placeholder="none; a call to stop, such as cat -A",
        )
        self._harness: Select[str] = Select(
            _harnesses(""), value="", allow_blank=False, compact=True, id="harness"
        )
        self.body = TextArea(
            id="body", compact=True, highlight_cursor_line=False, placeholder="What to do, and why"
        )
        self._remarks = Label(id="remarks")
        self._record = Label(id="record")
        self._remarks.display = self._record.display = False

    def compose(self) -> ComposeResult:
        fields = {
            "Title": self.title,
            "When": self._when,
            "Kind": self._kind,
            "Scope": self._scope,
            "Tags": self._tags,
        }
        yield Grid(*(part for name, field in fields.items() for part in (Label(name), field)))
        yield self.body
        yield Grid(Label("Cites"), self.cites, id="citations")
        yield Grid(Label("Agent"), self._harness, id="agents")
        yield Grid(Label("Guard"), self._guard, id="guards")
        yield self._record
        yield self._remarks

    @property
    def content(self) -> Content:
        return Content(
            title=self.title.value,
            kind=self._kind.selection or "gotcha",
            applicability=self._when.value,
            body=self.body.text,
            tags=[tag.strip() for tag in self._tags.value.split(",") if tag.strip()],
            personal=bool(self._scope.selection),
            citations=self.cites.citations,
            guard=self._guard.text.strip(),
            harness=self._harness.selection or "",
        )

    def fill(self, content: Content) -> None:
        self.title.value = visible(content.title)
        self._when.value = visible(content.applicability)
        self._tags.value = visible(", ".join(content.tags))
        self._kind.value = content.kind
        self._scope.value = content.personal
        self.body.text = visible(content.body)
        self._guard.text = visible(content.guard)
        if content.harness not in _known_harnesses():
            self._harness.set_options(_harnesses(content.harness))
        self._harness.value = content.harness
        approved = self._live.content.citations if self._live else None
        self.cites.fill(content.citations, follows=content.citations in (None, approved))

    def remark(self, notes: list[str]) -> None:
        self._remarks.display = bool(notes)
        self._remarks.update(draw.plain("\n".join(f"· {note}" for note in notes)))

    def show_record(self, record: str) -> None:
        """What the guard would have done, or what is wrong with it."""
        self._record.display = bool(record)
        self._record.update(draw.plain(record))

    def say(self, status: str) -> None:
        self.border_title = " · ".join(filter(None, ["Lesson", status]))

    @on(Select.Changed, "#scope")
    def _offer_citations(self) -> None:
        """A personal lesson has no checkout to depend on."""
        self.query_one("#citations").display = not self._scope.selection


def _known_harnesses() -> set[str]:
    return {"", *(row.harness for row in NAMES)}


def _harnesses(own: str) -> list[tuple[Text, str]]:
    """A lesson from elsewhere may name a harness that we do not know."""
    names = sorted({own, *_known_harnesses()})
    return [(draw.flat(f"{label_of(x)} only" if x else "any harness"), x) for x in names]
