"""Paper 2's labelling (section 3): a model's boxes and a person's are merged by NMS, and the person's box wins."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from sitewatch.core.boxes import as_boxes, inside, iou
from sitewatch.core.sample import Label

SAME_OBJECT = 0.5


@dataclass(frozen=True)
class Disagreement:
    label: Label
    reason: str


def merge(
    by_person: Sequence[Label], by_model: Sequence[Label], known: Collection[str]
) -> tuple[list[Label], list[Disagreement]]:
    """`known` are the classes that the model looks for. A person's box with no id takes that of the box it replaces."""
    drawn, found = (as_boxes([label.box for label in labels]) for labels in (by_person, by_model))
    overlaps = iou(found, drawn)
    within = inside(found, drawn)
    merged = list(by_person)
    doubts = []
    confirmed = set()
    for row, label in enumerate(by_model):
        near = [column for column in (-overlaps[row]).argsort().tolist() if overlaps[row, column] >= SAME_OBJECT]
        crowds = (
            each for each, share in zip(by_person, within[row], strict=True) if each.ignored and share >= SAME_OBJECT
        )
        if alike := [column for column in near if by_person[column].name.casefold() == label.name.casefold()]:
            column = next((column for column in alike if column not in confirmed), alike[0])
            confirmed.add(column)
            if merged[column].id is None:
                merged[column] = replace(merged[column], id=label.id)
        elif any(crowd.name.casefold() == label.name.casefold() for crowd in crowds):
            continue
        elif rivals := [column for column in near if by_person[column].name.casefold() in map(str.casefold, known)]:
            confirmed.add(rivals[0])
            doubts.append(Disagreement(by_person[rivals[0]], f"the model calls it {label.name}"))
        else:
            merged.append(label)
            doubts.append(Disagreement(label, "only the model found it"))
    missed = (each for column, each in enumerate(by_person) if column not in confirmed and not each.ignored)
    sought = {name.casefold() for name in known}
    return merged, doubts + [
        Disagreement(each, "the model did not find it") for each in missed if each.name.casefold() in sought
    ]
