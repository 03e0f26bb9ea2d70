"""Verdicts on behaviours as a data set, with a recipe that fine-tunes the model on it."""

from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import yaml

from sitewatch.core.boxes import as_boxes, size_of
from sitewatch.core.crops import cut, upper_bodies
from sitewatch.core.errors import InputError
from sitewatch.evidence.manifest import write_zip
from sitewatch.files.images import jpeg, read_image
from sitewatch.inference.behaviours import behaviour_card
from sitewatch.inference.model_file import ModelFile
from sitewatch.store import search
from sitewatch.store.database import Store
from sitewatch.store.events import Verdict
from sitewatch.store.evidence_files import EvidenceFiles
from sitewatch.store.schema import StoredEvent

MOST_EXAMPLES = 20_000
"""Of each kind and verdict, the newest."""
MIN_EXAMPLES = 25
"""Of each verdict, for some kind. With fewer, the fifth that is set aside could not show whether a model is better."""
_VERDICTS: tuple[Verdict, ...] = ("confirmed", "dismissed")


def export_dataset(store: Store, model: Path, out: IO[bytes]) -> str:
    """Writes the zip, and returns its manifest's SHA-256. A verdict speaks of one class, so each class is a source."""
    card, behaviours = behaviour_card(ModelFile(model))

    def example(event: StoredEvent) -> bytes | Path:
        plain = EvidenceFiles(store, event).plain
        if card.input.region == "frame":
            return plain
        image = read_image(plain)
        return jpeg(cut(image, upper_bodies(as_boxes([event.box]), size_of(image))[0]))

    def reviewed(kind: str, verdict: Verdict) -> list[StoredEvent]:
        found = search.find(store, search.Filter(kind=kind, verdict=verdict), MOST_EXAMPLES)
        return [event for event in found if event.shot and event.box]

    events = {kind: {verdict: reviewed(kind, verdict) for verdict in _VERDICTS} for kind in behaviours}
    if not any(min(map(len, each.values())) >= MIN_EXAMPLES for each in events.values()):
        counts = (f"{kind} has {len(each['confirmed'])} and {len(each['dismissed'])}" for kind, each in events.items())
        raise InputError(
            f"there are too few verdicts to validate a model: one behaviour needs {MIN_EXAMPLES} confirmed and "
            f"{MIN_EXAMPLES} dismissed events with pictures, and {', '.join(counts)}"
        )

    def files() -> Iterator[tuple[str, bytes | Path]]:
        sources: list[dict[str, Any]] = []
        for number, (kind, by_verdict) in enumerate(events.items()):
            folder = kind if kind.isalnum() else f"class-{number}"
            for verdict, found in by_verdict.items():
                yield from ((f"{folder}/{verdict}/event-{event.id}.jpg", example(event)) for event in found)
            if any(by_verdict.values()):
                meaning = {"classes": {"confirmed": kind}} if by_verdict["confirmed"] else {"absent": [kind]}
                sources.append({"labels": folder, **meaning, "credit": "The site's reviewed events"})
        recipe = {
            "name": f"{card.name}-site",
            "network": card.network,
            "start_from": "start.onnx",
            "classes": list(card.classes),
            "input": card.input.model_dump(),
            "train": sources,
            "verifier": card.verified,
            "holdout": 0.2,
            "augment": {"mosaic": 0, "zoom": [0.8, 1.3]},
            "schedule": {"epochs": 10, "rate": 0.0002},
        }
        yield "recipe.yaml", yaml.safe_dump(recipe, sort_keys=False, allow_unicode=True).encode()
        yield "start.onnx", model

    return write_zip(out, files())
