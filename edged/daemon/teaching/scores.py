"""Keep a classifier's recent scores true to its corrected labels and class names."""

from collections import deque

from edged.pipeline import entries
from edged.samples import Answer
from edged.telemetry.quality import Quality, Scored


def correct_scores(quality: Quality, correction: entries.Correction) -> None:
    recent = quality.recent
    match correction:
        case entries.ForgetSample(step):
            kept = [each for each in recent if each.step != step]
        case entries.ForgetClass(label):
            kept = [each for each in recent if each.target != label]
        case entries.RelabelSample(step, to):
            kept = [each._replace(target=to) if each.step == step else each for each in recent]
        case entries.RenameClass(label, to) | entries.MergeClasses(label, to):
            kept = [_renamed(each, label, to) for each in recent]
        case _:
            return
    quality.recent = deque(kept, recent.maxlen)


def _renamed(scored: Scored, label: str, to: str) -> Scored:
    details = scored.answer.details
    top = [{**each, "label": to} if each["label"] == label else each for each in details["top"]]
    value, target, baseline = (
        to if name == label else name
        for name in (scored.answer.value, scored.target, scored.baseline)
    )
    answer = Answer(value, {**details, "top": top})
    return scored._replace(answer=answer, target=target or to, baseline=baseline)
