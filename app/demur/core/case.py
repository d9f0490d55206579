"""A case is a request, parsed once: its task, its sources, and its answer in parts."""

from dataclasses import dataclass
from typing import Any, Literal

from demur.core.forms import Form
from demur.core.task import Task

# What the sources are asked: nothing, whether they contradict the answer, or whether they support all of it.
Checking = Literal["nothing", "contradiction", "support"]
# A document is a passage, a tool's result, or material in a prompt. What users say is evidence about themselves only.
SourceKind = Literal["document", "user", "instruction"]
Place = Literal["context", "tools", "messages"]


@dataclass(frozen=True, slots=True)
class Call:
    """A custom tool takes free text in place of JSON."""

    name: str
    arguments: str
    is_custom: bool = False

    def __str__(self) -> str:
        return f"{self.name}({self.arguments})"


@dataclass(frozen=True, slots=True)
class Answer:
    """What the model said: text or an option's label, and its tool calls. Where it has neither, it has yet to answer.

    `alongside` is the rest of the same reply, which is judged apart.
    """

    text: str = ""
    calls: tuple[Call, ...] = ()
    is_cut: bool = False
    alongside: str = ""

    def __str__(self) -> str:
        return "\n".join(filter(None, [self.text, *map(str, self.calls)]))


@dataclass(frozen=True, slots=True)
class Part:
    """A sentence, a JSON field, a tool call, or one of its arguments.

    A sentence has `start` and `end`, which count code points in the answer as it was sent. A field or an argument has
    an RFC 6901 `pointer` instead, and its `text` is its value. A call has only its `tool`.
    """

    text: str
    start: int | None = None
    end: int | None = None
    pointer: str | None = None
    tool: str | None = None
    # What it says, as a sentence that can be judged alone. None for "Hello!", say, or a line of code.
    claim: str | None = None
    # The words of the claim that the answer itself put forward. The rest come from the question, or from a key.
    asserted: str = ""
    # What the claim leans on, which helps to find its evidence.
    background: str = ""
    # A second claim, where the sentence opens with a yes or a no that could be wrong by itself.
    yes_or_no: str | None = None
    citations: tuple[str, ...] = ()
    is_short: bool = False
    is_code: bool = False
    # It looks like manners, a heading, a question or an admission of not knowing. The checker reads it all the same.
    is_aside: bool = False

    @property
    def plainly_claims(self) -> bool:
        return self.claim is not None and not self.is_aside


@dataclass(frozen=True, slots=True)
class Json:
    """The JSON in an answer's text or, with a `tool`, in a call. `fault` says why it has no one meaning."""

    value: Any
    tool: str | None = None
    fault: str | None = None


@dataclass(frozen=True, slots=True)
class Source:
    """A passage, or the stretch of a message that begins at `start`. A tool's result is both.

    `names` are what a citation may call it, and `title` is what it is about. One that `is_labelled` stands in its
    prompt under a number, a file name or a tag, as retrieved passages do.
    """

    text: str
    kind: SourceKind = "document"
    passage: int | None = None
    message: int | None = None
    start: int = 0
    is_from_user: bool = False
    is_labelled: bool = False
    names: tuple[str, ...] = ()
    title: str = ""

    @property
    def place(self) -> Place:
        return "context" if self.message is None else "messages" if self.passage is None else "tools"


@dataclass(frozen=True)
class Case:
    """`question` is the user's own last words, without any passages around them. The first sources are
    `task.all_passages`, in their order."""

    task: Task
    answer: Answer
    form: Form
    question: str = ""
    sources: tuple[Source, ...] = ()
    checking: Checking = "nothing"
    parts: tuple[Part, ...] = ()
    json: tuple[Json, ...] = ()

    @property
    def documents(self) -> list[Source]:
        return [each for each in self.sources if each.kind == "document"]
