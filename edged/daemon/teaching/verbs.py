"""The requests that the daemon takes. Each class's name, in snake case, is its verb."""

import re
from typing import Annotated, ClassVar, Literal, TypeAlias

import msgspec

Effect: TypeAlias = Literal["reads", "changes", "destroys"]
Text: TypeAlias = str | int | float | bool  # Read as a publisher's label is: 7 and "7" are one.
Count = Annotated[int, msgspec.Meta(ge=0, le=100_000)]


class Verb(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    effect: ClassVar[Effect] = "reads"
    model: str | None = None  # May be left out if the daemon has only one.

    @classmethod
    def verb(cls) -> str:
        return re.sub(r"(?<=.)([A-Z])", r"_\1", cls.__name__).lower()

    @classmethod
    def usage(cls) -> str:
        """
        >>> RelabelSample.usage()
        'relabel_sample to= [step=] [id=]'
        """
        fields = [each for each in msgspec.structs.fields(cls) if each.name != "model"]
        fields.sort(key=lambda each: not each.required)
        return " ".join(
            [cls.verb(), *(f"{f.name}=" if f.required else f"[{f.name}=]" for f in fields)]
        )


class OfSample(Verb, kw_only=True):
    """Names a sample by its step, or by its id. Of several with one id, the newest is meant."""

    step: int | None = None
    id: Text | None = None

    def __post_init__(self) -> None:
        if self.step is None and self.id is None:
            raise ValueError("Name the sample by `id` or `step`")


class Stats(Verb, forbid_unknown_fields=False):
    """Resources, and each model's counters and quality"""


class Models(Verb):
    """The device's name, and what each model does"""


class Live(Verb):
    """The latest answers, the review queue, and what undo would take back"""

    hold: int | None = None  # The step of a sample to go on showing in place of the latest.


class Classes(Verb):
    """Each class with its count, accuracy and examples"""


class Samples(Verb, kw_only=True):
    """The labelled samples that can be corrected, newest first, or the suspected wrong ones"""

    label: Text | None = None
    suspected: bool = False
    limit: Count = 100


class Snapshots(Verb):
    """The snapshots that the model can be rolled back to"""


class Teach(OfSample, kw_only=True):
    """Label a sample that is live or in the review queue"""

    effect = "changes"
    label: Text


class Skip(OfSample):
    """Take a sample out of the review queue"""

    effect = "changes"


class RelabelSample(OfSample, kw_only=True):
    """Give a sample another label"""

    effect = "changes"
    to: Text


class RenameClass(Verb, kw_only=True):
    """Give a class another name"""

    effect = "changes"
    label: Text
    to: Text


class AcceptPeer(Verb, kw_only=True):
    """Take a forgotten peer's statistics again"""

    effect = "changes"
    peer: str


class Freeze(Verb):
    """Keep answering, but stop learning"""

    effect = "changes"


class Resume(Verb):
    """Learn again"""

    effect = "changes"


class Snapshot(Verb):
    """Save the model as it is now"""

    effect = "changes"
    name: str | None = None


class ForgetSample(OfSample):
    """Unlearn a sample"""

    effect = "destroys"


class ForgetClass(Verb, kw_only=True):
    """Unlearn a class"""

    effect = "destroys"
    label: Text


class MergeClasses(Verb, kw_only=True):
    """Move all of one class into another"""

    effect = "destroys"
    label: Text
    to: Text


class ForgetPeer(Verb, kw_only=True):
    """Drop another device's class statistics, and take no more of them"""

    effect = "destroys"
    peer: str


class Rollback(Verb, kw_only=True):
    """Go back to a snapshot"""

    effect = "destroys"
    name: str


class Reset(Verb):
    """Unlearn everything"""

    effect = "destroys"


class DeleteSnapshot(Verb, kw_only=True):
    """Delete a snapshot"""

    effect = "destroys"
    name: str


class Undo(Verb):
    """Take back the latest change"""

    effect = "destroys"
    change: int | None = None  # If given, it must be the number that `live` shows.


VERBS: dict[str, type[Verb]] = {
    kind.verb(): kind
    for kind in list(globals().values())
    if isinstance(kind, type) and issubclass(kind, Verb) and kind not in (Verb, OfSample)
}
