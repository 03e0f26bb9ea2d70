"""What a user would assemble: OpenCV, YOLOv5n on OpenVINO, and ByteTrack. `speed.py` runs it in its own environment.

`track VIDEO MODEL EVERY OUT` writes MOT lines and prints its timing. `yolo26n FOLDER` exports that network, untrained.
"""

import json
import os
import sys
import time
from collections import defaultdict
from pathlib import Path

# No usage reports, and no installing of packages on the quiet.
os.environ.update(OPENVINO_TELEMETRY_OPTOUT="1", YOLO_OFFLINE="1", YOLO_AUTOINSTALL="false", YOLO_VERBOSE="false")

import cv2
import numpy as np
import openvino as ov
import supervision as sv
from trackers import ByteTrackTracker

SIZE = 640
STRIDE = 32
MIN_SCORE = 0.1
NMS_OVERLAP = 0.45
LONGEST_GAP = 30
SPARSE_THRESHOLDS = {"track_activation_threshold": 0.4, "high_conf_det_threshold": 0.35}
"""They give the peer its best HOTA when it skips frames."""


def track(video: str, model: str, every: str, out: str) -> None:
    capture, step = cv2.VideoCapture(video), int(every)
    source = np.array([capture.get(cv2.CAP_PROP_FRAME_WIDTH), capture.get(cv2.CAP_PROP_FRAME_HEIGHT)])
    scale = SIZE / source.max()
    inner = (source * scale).round().astype(int)
    canvas = np.full((*(-(-inner // STRIDE) * STRIDE)[::-1], 3), 114, np.uint8)
    graph = ov.Core().read_model(model)
    graph.reshape([1, 3, *canvas.shape[:2]])
    network = ov.compile_model(graph, "CPU", {"PERFORMANCE_HINT": "LATENCY"})
    tracker = ByteTrackTracker(frame_rate=capture.get(cv2.CAP_PROP_FPS) / step, **SPARSE_THRESHOLDS if step > 1 else {})

    paths, frames, began = defaultdict(list), 0, 0.0
    while capture.grab():
        if frames % step == 0:
            canvas[: inner[1], : inner[0]] = cv2.resize(capture.retrieve()[1], inner)
            rows = network(cv2.dnn.blobFromImage(canvas, 1 / 255, swapRB=True), share_inputs=True)[0][0]
            people = tracker.update(_people(rows, scale))
            for box, track_id in zip(people.xyxy, people.tracker_id, strict=True):
                paths[track_id].append([frames + 1, *box])
        frames, began = frames + 1, began or time.perf_counter()
    print(json.dumps({"frames": frames, "elapsed_seconds": time.perf_counter() - began}))
    Path(out).write_text("".join(_lines(key, np.array(path), step > 1) for key, path in paths.items() if key >= 0))


def _people(rows: np.ndarray, scale: float) -> sv.Detections:
    rows = rows[rows[:, 4] * rows[:, 5] > MIN_SCORE]
    corners, scores = rows[:, :2] - rows[:, 2:4] / 2, rows[:, 4] * rows[:, 5]
    kept = list(cv2.dnn.NMSBoxes(np.hstack([corners, rows[:, 2:4]]), scores, MIN_SCORE, NMS_OVERLAP))
    return sv.Detections(np.hstack([corners, corners + rows[:, 2:4]])[kept] / scale, confidence=scores[kept])


def _lines(track_id: int, path: np.ndarray, fill_gaps: bool) -> str:
    seen = frames = path[:, 0].astype(int)
    if fill_gaps:
        frames = np.arange(seen[0], seen[-1] + 1)
        gaps = seen[seen.searchsorted(frames)] - seen[seen.searchsorted(frames, "right") - 1]
        frames = frames[gaps <= LONGEST_GAP]
    sides = (np.interp(frames, seen, side) for side in path[:, 1:].T)
    return "".join(
        f"{frame},{track_id + 1},{x1},{y1},{x2 - x1},{y2 - y1},1,-1,-1,-1\n"
        for frame, x1, y1, x2, y2 in zip(frames, *sides, strict=True)
    )


def yolo26n(folder: str) -> None:
    os.chdir(folder)
    os.environ["YOLO_CONFIG_DIR"] = folder
    from ultralytics import YOLO

    YOLO("yolo26n.yaml").export(format="onnx", imgsz=(384, 640), simplify=False)


{"track": track, "yolo26n": yolo26n}[sys.argv[1]](*sys.argv[2:])
