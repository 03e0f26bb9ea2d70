import contextlib
import io
from dataclasses import astuple
from types import SimpleNamespace

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from walks import write_walks

from sitewatch.core.boxes import as_boxes, from_centres, sides
from sitewatch.core.detections import Detections
from sitewatch.core.sample import Label, Sample
from sitewatch.evaluation.metrics.alerts import alert_scores
from sitewatch.evaluation.metrics.detection import Trial
from sitewatch.evaluation.metrics.precision import Matches, precision_curve
from sitewatch.evaluation.metrics.roc import Roc
from sitewatch.evaluation.scoring import score_tracks


@pytest.mark.parametrize("seed", range(5))
def test_ap50_equals_that_of_pycocotools(seed):
    rng, images, annotations, results = np.random.default_rng(seed), [], [], []
    for image in range(12):
        true = from_centres(rng.uniform(0, 150, (5, 2)), rng.uniform(20, 70, (5, 2)))
        crowd, boxes, scores = rng.random(5) < 0.2, rng.choice(true, 9) + rng.normal(0, 5, (9, 4)), rng.random(9)
        images.append((Detections(boxes, scores, np.zeros(9)), true[~crowd], true[crowd]))
        shared = {"image_id": image, "category_id": 1, "area": 1}
        annotations += [shared | {"bbox": [*b[:2], *sides(b)], "iscrowd": c} for b, c in zip(true, crowd, strict=True)]
        results += [shared | {"bbox": [*b[:2], *sides(b)], "score": s} for b, s in zip(boxes, scores, strict=True)]
    with contextlib.redirect_stdout(io.StringIO()):
        coco = COCO()
        coco.dataset = {
            "info": {},
            "images": [{"id": image} for image in range(12)],
            "categories": [{"id": 1}],
            "annotations": [each | {"id": number} for number, each in enumerate(annotations, start=1)],
        }
        coco.createIndex()
        reference = COCOeval(coco, coco.loadRes(results), "bbox")
        for step in (reference.evaluate, reference.accumulate, reference.summarize):
            step()
    assert precision_curve(images).average_precision == pytest.approx(reference.stats[1])


@pytest.mark.parametrize(("scores", "threshold"), [([0.9, 0.8, 0.2], 0.5), ([0.9, 0.8], 0.4)])
def test_the_best_threshold_leaves_a_margin_under_the_weakest_true_detection(scores, threshold):
    boxes = as_boxes([[0, 0, 9, 9], [20, 0, 29, 9], [40, 0, 49, 9]])
    found = Detections(boxes[: len(scores)], np.array(scores), np.zeros(len(scores)))
    assert precision_curve([(found, boxes[:2], as_boxes([]))]).best_threshold == pytest.approx(threshold)


def test_no_detections_score_zero_and_no_truth_scores_nothing():
    none = as_boxes([])
    assert precision_curve([(Detections.empty(), as_boxes([0, 0, 9, 9]), none)]).average_precision == 0
    assert precision_curve([(Detections.empty(), none, none)]) is None


@pytest.mark.parametrize("seed", range(5))
def test_roc_area_is_the_chance_that_a_positive_outranks_a_negative(seed):
    rng = np.random.default_rng(seed)
    positives, negatives = rng.integers(3, 12, 40), rng.integers(0, 8, 60)
    expected = np.mean((positives[:, None] > negatives) + 0.5 * (positives[:, None] == negatives))
    assert Roc.of(positives, negatives).area == pytest.approx(expected)


def test_equal_error_rate():
    assert Roc.of(np.array([2, 5, 6, 7]), np.array([0, 1, 3, 5.5])).equal_error_rate == pytest.approx(0.25)


TRACKEVAL = {
    0: (38.54212, 47.7458, 31.24541, 59.42029, 57.08955, 14),
    1: (39.7188, 47.53386, 33.30948, 50.62241, 57.90554, 14),
    2: (43.73051, 46.55594, 41.12964, 49.79757, 65.72581, 20),
}
"""HOTA, DetA, AssA, MOTA, IDF1 and switches from TrackEval's MOT17 protocol, on the files of each seed."""


@pytest.mark.parametrize("seed", TRACKEVAL)
def test_tracking_scores_equal_those_of_trackeval(tmp_path, seed):
    write_walks(tmp_path / "gt.txt", tmp_path / "tracks.txt", seed)
    assert astuple(score_tracks(tmp_path / "tracks.txt", tmp_path / "gt.txt")) == pytest.approx(
        TRACKEVAL[seed], abs=1e-4
    )


def test_no_tracks_score_zero(tmp_path):
    write_walks(tmp_path / "gt.txt", tmp_path / "tracks.txt", 0)
    (tmp_path / "tracks.txt").write_text("")
    assert astuple(score_tracks(tmp_path / "tracks.txt", tmp_path / "gt.txt")) == (0,) * 6


def test_voc_coco_and_the_miss_rate_on_a_worked_example():
    true, none = as_boxes([[0, 0, 9, 9], [20, 0, 29, 9], [40, 0, 49, 9]]), as_boxes([])
    found = Detections(as_boxes([true[0], [90, 0, 99, 9], true[1]]), np.array([0.9, 0.8, 0.7]), np.zeros(3, int))
    pictures = [(found, true, none)] + [(Detections.empty(), none, none)] * 7
    voc, coco = (Matches.of(pictures, protocol).curve() for protocol in ("voc", "coco"))
    assert (voc.area, coco.average_precision, coco.log_average_miss_rate) == pytest.approx(
        (0.5556, 0.5545, 0.4899), abs=1e-4
    )
    assert coco.at(0.75) == pytest.approx((1 / 2, 1 / 3, 0.4))
    blind = precision_curve([(Detections.empty(), true, none)])
    assert (blind.area, blind.average_precision, blind.log_average_miss_rate, blind.at(0)) == (0, 0, 1, (0, 0, 0))


def test_voc_drops_hits_on_difficult_boxes_and_never_offers_a_second_best():
    true, difficult = as_boxes([[0, 0, 9, 9], [2, 0, 11, 9]]), as_boxes([[50, 0, 59, 9]])
    found = Detections(as_boxes([true[0], true[0], difficult[0]]), np.array([0.9, 0.8, 0.7]), np.zeros(3, int))
    hits = [Matches.of([(found, true, difficult)], protocol).hits.tolist() for protocol in ("voc", "coco")]
    assert hits == [[True, False], [True, True]]


def test_the_confusion_matrix_has_swaps_misses_and_false_boxes():
    labels = [Label("cat", (0, 0, 9, 9)), Label("dog", (20, 0, 29, 9)), Label("dog", (40, 0, 49, 9))]
    boxes = as_boxes([labels[0].box, labels[1].box, [80, 0, 89, 9], labels[2].box])
    found = Detections(boxes, np.array([0.9, 0.9, 0.9, 0.1]), np.array([0, 0, 1, 1]))
    trial = Trial(["cat", "dog"], [0.5, 0.5], [Sample(None, (99, 9), labels)], [found])
    assert trial.confusion(0).tolist() == [[1, 0, 0], [1, 0, 1], [0, 1, 0]]


@pytest.mark.parametrize("seed", range(3))
def test_alert_scores_equal_those_from_comparing_every_event_with_every_episode(seed):
    rng = np.random.default_rng(seed)
    spans, truth = ([(start, start + rng.choice([0, 1, 15])) for start in rng.integers(300, size=30)] for _ in range(2))
    events = [SimpleNamespace(start=start, end=end, raised=rng.uniform(start, end)) for start, end in spans]
    overlap = np.array([[event.start <= end and start <= event.end for event in events] for start, end in truth])
    raised = np.array([event.raised for event in events])
    delays = [max(0, raised[row].min() - start) for row, (start, _) in zip(overlap, truth, strict=True) if row.any()]
    scores = alert_scores([(events, truth, 300)])
    assert (list(scores.delays), scores.false_alerts) == (delays, (~overlap.any(0)).sum())
