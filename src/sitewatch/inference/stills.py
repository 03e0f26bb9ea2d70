"""People and behaviours in one still picture."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from sitewatch.core.boxes import Box, as_box, centres, from_centres, inside, sides, size_of
from sitewatch.core.crops import upper_bodies
from sitewatch.core.detections import Detections
from sitewatch.core.errors import SettingsError
from sitewatch.inference.behaviours import CropScores, large_enough
from sitewatch.inference.people import PeopleModel
from sitewatch.inference.phrases import kept_vectors, phrase_question
from sitewatch.inference.pool import ModelPool
from sitewatch.inference.questions import GEAR, Question, ask_about, gear_question
from sitewatch.inference.verifier import shipped_verifier

LEAST_OBJECT_SCORE = 0.05


@dataclass(frozen=True)
class Person:
    box: Box
    score: float
    behaviours: dict[str, float] | None
    """None if the person is too small or too doubtful to classify, or shows no head or hands."""


@dataclass(frozen=True)
class FoundObject:
    label: str
    box: Box
    score: float


@dataclass(frozen=True)
class Still:
    people: list[Person]
    objects: list[FoundObject]
    behaviours: dict[str, float] | None
    """The highest score of each in the picture, or None if nothing was judged."""


def examine(
    image: np.ndarray, models: ModelPool, min_score: float | None = None, questions: Mapping[str, Question] = {}
) -> Still:
    """Finds the people and classifies each. `min_score` replaces the models' own thresholds for what is listed.

    The answers to `questions` join the behaviours' scores.
    """
    model = models.behaviours
    threshold = models.people.threshold
    people = _people_in(image, models.people, threshold if min_score is None else min(min_score, threshold))
    confident = people.scores >= threshold
    judged = np.flatnonzero(confident & large_enough(people.boxes)).tolist()
    least = LEAST_OBJECT_SCORE if min_score is None else min_score

    scores: dict[int, Mapping[str, float] | None] = {}
    results: list[CropScores] = []
    if model.whole_frame:
        results = [model.classify(image, None, min(least, LEAST_OBJECT_SCORE))]
        scores = {row: _held(results[0].objects, people.boxes[row], models) for row in judged}
    elif judged:
        results = [
            model.classify(image, window, least) for window in upper_bodies(people.boxes[judged], size_of(image))
        ]
        scores = {row: result.scores for row, result in zip(judged, results, strict=True)}
    else:  # It may be a close-up of a hand or a mouth, or a small photograph.
        results = [model.classify(image, None, least)]

    objects = model.believed(Detections.join([each.objects for each in results]).suppressed(), min_score)
    judged_crops = [each.scores for each in results if each.scores]
    if questions:
        for row in np.flatnonzero(confident).tolist():
            scores[row] = _with_answers(scores.get(row), people.boxes[row], image, questions)
        judged_crops += filter(None, scores.values())
    names = dict.fromkeys(name for each in judged_crops for name in each)
    highest = {name: max(each[name] for each in judged_crops if name in each) for name in names}
    return Still(
        [
            Person(as_box(box), round(float(score), 4), _rounded(scores.get(row)))
            for row, (box, score) in enumerate(zip(people.boxes, people.scores, strict=True))
            if min_score is None or score >= min_score
        ],
        [
            FoundObject(model.classes[index], as_box(box), round(float(score), 4))
            for box, score, index in zip(objects.boxes, objects.scores, objects.classes, strict=True)
        ],
        _rounded(highest),
    )


def questions_called(kinds: Sequence[str], phrases: Sequence[str], models: ModelPool) -> dict[str, Question]:
    """Gives the questions for some kinds of safety gear, and for some phrases, each under its own text."""
    questions = {}
    for kind in (each.strip().lower() for each in kinds):
        if kind in GEAR and kind not in models.behaviours.behaviours:
            questions[kind] = gear_question(kind)
        elif kind not in map(str.lower, models.behaviours.behaviours):
            raise SettingsError(f"the kind '{kind}' cannot be judged in a picture; choose from {', '.join(GEAR)}")
    for phrase in phrases:
        if not phrase.strip():
            raise SettingsError("a phrase has no words")
        if phrase in (*models.behaviours.behaviours, *questions.keys() & GEAR):
            raise SettingsError(f"'{phrase}' already names a score; say more, as in 'a person on a ladder'")
        questions[phrase] = phrase_question(phrase, (), kept_vectors([phrase]))
    return questions


def _with_answers(
    scores: Mapping[str, float] | None, person: np.ndarray, image: np.ndarray, questions: Mapping[str, Question]
) -> dict[str, float]:
    """When safety gear is asked about, someone whose head is out of view is not judged, but for phrases."""
    answers = {name: each.score for name, each in ask_about(person, image, questions, shipped_verifier()).items()}
    headless = any(question.needs_head and name not in answers for name, question in questions.items())
    return answers if headless or not scores else {**scores, **answers}


def _people_in(image: np.ndarray, model: PeopleModel, min_score: float) -> Detections:
    """A picture that seems to show nobody is also tried on each side, since people are found best when upright."""
    found = model.detect(image, min_score)
    if (found.scores >= model.threshold).any():
        return found
    width, height = size_of(image)
    left, right = (model.detect(np.ascontiguousarray(np.rot90(image, way)), model.threshold) for way in (1, -1))
    turned = Detections.join(
        [
            left.with_boxes(left.boxes[:, [3, 0, 1, 2]] * [-1, 1, -1, 1] + [width, 0, width, 0]),
            right.with_boxes(right.boxes[:, [1, 2, 3, 0]] * [1, -1, 1, -1] + [0, height, 0, height]),
        ]
    )
    lying = turned[sides(turned.boxes)[:, 0] > sides(turned.boxes)[:, 1]]
    return Detections.join([found, lying]).suppressed() if len(lying) else found


def _held(objects: Detections, person: np.ndarray, models: ModelPool) -> dict[str, float]:
    """Gives the scores of the objects that a whole-frame model found on, or within reach of, one person."""
    reach = from_centres(centres(person), 1.3 * sides(person))
    held = objects[inside(objects.boxes, reach[None])[:, 0] > 0.5]
    classes = models.behaviours.classes
    return {
        name: float(held.scores[held.classes == classes.index(name)].max(initial=0))
        for name in models.behaviours.behaviours
    }


def _rounded(scores: Mapping[str, float] | None) -> dict[str, float] | None:
    return {name: round(score, 5) for name, score in scores.items()} if scores else None
