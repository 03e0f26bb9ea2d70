"""Behaviour AUC and recall on actions-val, and AP50 on dms/valid."""

import numpy as np
from harness import DATA, detect

from sitewatch.cli.terminal import table
from sitewatch.core.boxes import as_boxes
from sitewatch.core.detections import Detections
from sitewatch.datasets.reading import read_labels
from sitewatch.evaluation.metrics.precision import precision_curve
from sitewatch.evaluation.metrics.roc import Roc, threshold_passing

FOLDERS = {"drink": ["drinking"], "phone": ["phoning", "texting_message"], "smoke": ["smoking"]}
INNOCENT = ["applauding", "waving_hands", "reading"]
DMS_CLASSES = {"drink": "drinking", "face": "face", "phone": "phone_call", "smoke": "smoking"}
PAPER_AP50 = {"drink": 95.97, "face": 95.64, "phone": 86.68, "smoke": 89.38, "mean": 91.92}
"""TACR-YOLO at size X on its authors' own data, which is not public."""

found = detect(DATA / "behaviour/actions-val")
folders = np.array([path.parent.name for path in found])
rows = []
for kind, names in FOLDERS.items():
    scores = np.array([(line["behaviours"] or {}).get(kind, 0) for line in found.values()])
    positive = np.isin(folders, names)
    recall = (scores[positive] > threshold_passing(scores[np.isin(folders, INNOCENT)], 0.02)).mean()
    rows.append((kind, 100 * Roc.of(scores[positive], scores[~positive]).area, 100 * recall))
table(("actions-val", "AUC", "recall at 2%"), rows)

found = detect(DATA / "behaviour/boxes/dms/valid/images")
samples = read_labels(DATA / "behaviour/boxes/dms/data.yaml", split="val").samples
precisions = {}
for label, sample_name in DMS_CLASSES.items():
    images = []
    for sample in samples:
        objects = [each for each in found[sample.image]["objects"] if each["label"] == label]
        boxes, scores = as_boxes([each["box"] for each in objects]), np.array([each["score"] for each in objects])
        images.append(
            (Detections(boxes, scores, np.zeros(len(boxes))), sample.of_class(sample_name).boxes, as_boxes([]))
        )
    precisions[label] = 100 * precision_curve(images).average_precision
precisions["mean"] = float(np.mean(list(precisions.values())))
table(
    ("dms/valid", "AP50", "paper 1, on its own data"), [(name, ap, PAPER_AP50[name]) for name, ap in precisions.items()]
)
