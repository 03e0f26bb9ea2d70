"""Safety gear and phrases. Name parts to run only those: `gear`, `phrases` or `video`."""

import sys
from collections import Counter, defaultdict

import numpy as np
from harness import DATA, EXTRA, json_lines, scratch, sitewatch, watched_with
from PIL import Image

from sitewatch.cli.terminal import table
from sitewatch.core.boxes import as_boxes, centres, holding
from sitewatch.evaluation.metrics.roc import Roc
from sitewatch.inference.phrases import THRESHOLD
from sitewatch.inference.questions import GEAR_THRESHOLD

GEAR_CLASSES = {"no-helmet": (0, 2), "no-vest": (1, 3)}
"""The class of a box with the gear, and of one without."""
PHRASES = {folder.name: f"a person {folder.name.replace('_', ' ')}" for folder in sorted((DATA / "phrases").iterdir())}
JUDGED_SECONDS = 3


def detected(folder, option, values):
    with scratch() as out:
        asked = [word for value in values for word in (option, value)]
        sitewatch("detect", folder, "--json", out / "found.jsonl", *asked)
        return json_lines(out / "found.jsonl")


def auc(positives, negatives):
    return 100 * Roc.of(np.array(positives), np.array(negatives)).area


def gear():
    """A box belongs to the judged person who holds its centre, and is nearest to it sideways."""
    scores, nobody = defaultdict(list), Counter()
    for picture in detected(DATA / "gear/images", "--kind", GEAR_CLASSES):
        people = [person for person in picture["people"] if person["behaviours"]]
        boxes = as_boxes([person["box"] for person in people])
        with Image.open(picture["image"]) as image:
            size = image.size
        labels = (DATA / "gear/labels" / picture["image"].rpartition("/")[2]).with_suffix(".txt")
        for number, x, y, *_ in np.loadtxt(labels, ndmin=2):
            kind = next(name for name, classes in GEAR_CLASSES.items() if number in classes)
            centre = np.multiply((x, y), size)
            holders = np.flatnonzero(holding(boxes, centre[None])[0])
            if len(holders):
                nearest = holders[np.abs(centres(boxes[holders])[:, 0] - centre[0]).argmin()]
                scores[int(number)].append(people[nearest]["behaviours"][kind])
            else:
                nobody[kind] += 1
    rows = []
    for kind, (worn, missing) in GEAR_CLASSES.items():
        unowned = 100 * nobody[kind] / (nobody[kind] + len(scores[worn]) + len(scores[missing]))
        flagged = (100 * np.mean(np.array(scores[number]) >= GEAR_THRESHOLD) for number in (missing, worn))
        rows.append((kind, auc(scores[missing], scores[worn]), *flagged, unowned))
    table(("gear/", "AUC", "% flagged without it", "% flagged with it", "% of boxes that are nobody's"), rows)


def phrases():
    """A picture's score is its highest over people, against the pictures of the other five actions."""
    pictures = detected(DATA / "phrases", "--phrase", PHRASES.values())
    rows = []
    for name, text in PHRASES.items():
        scores = {True: [], False: []}
        for picture in pictures:
            judged = [person["behaviours"][text] for person in picture["people"] if person["behaviours"]]
            scores[f"/{name}/" in picture["image"]].append(max(judged, default=0))
        rows.append((text, auc(scores[True], scores[False]), 100 * np.mean(np.array(scores[True]) >= THRESHOLD)))
    table(("phrases/", "AUC", "% over the threshold"), [*rows, ("mean", *np.mean([row[1:] for row in rows], axis=0))])


def video():
    """Nobody in everyday/ wears safety gear. The phrases' events are listed, since some of them may be true."""
    rules = [{"kind": kind} for kind in GEAR_CLASSES]
    rules += [{"kind": "phrase", "name": name, "text": text} for name, text in PHRASES.items()]
    flags, events = defaultdict(list), []
    for run in watched_with(rules, DATA / "everyday"):
        events += [(run.folder.name, each.kind, each.raised, each.score) for each in run.events if each.kind in PHRASES]
        judged = defaultdict(list)
        for scene in run.scenes():
            for kind in GEAR_CLASSES:
                for reading in (each for each in scene.signal(kind).readings if each.score is not None):
                    judged[kind, reading.track_id].append(scene.time)
        for (kind, track_id), times in judged.items():
            if times[-1] - times[0] >= JUDGED_SECONDS:
                flags[kind].append(sum(each.kind == kind and track_id in each.track_ids for each in run.events))
    rows = [
        (kind, len(counts), counts.count(1), counts.count(0), sum(n > 1 for n in counts))
        for kind, counts in flags.items()
    ]
    table(("everyday/", f"people judged for {JUDGED_SECONDS} s", "flagged once", "never", "more often"), rows)
    table(("clip", "phrase", "raised at s", "score"), events)


parts = {"gear": gear, "phrases": phrases, "video": video}
for part in [EXTRA.pop(0) for _ in sys.argv[1:]] or parts:
    parts[part]()
