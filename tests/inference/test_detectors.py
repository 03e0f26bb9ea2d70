import json
from dataclasses import replace

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from PIL import Image

import sitewatch
from sitewatch import assets
from sitewatch.core.boxes import as_boxes, iou
from sitewatch.core.detections import Detections
from sitewatch.core.errors import SettingsError
from sitewatch.files.images import jpeg
from sitewatch.inference.people import load_people
from sitewatch.inference.pool import ModelChoice, ModelPool
from sitewatch.inference.stills import examine
from sitewatch.inference.tiles import Tiled


def foreign_model(path, output, names="{0: 'car', 1: 'person'}"):
    """A file with Ultralytics' input and metadata that always gives `output`."""
    nodes = [
        helper.make_node("ReduceMin", ["images"], ["darkest"], keepdims=0),
        helper.make_node("Add", ["fixed", "darkest"], ["output0"]),
    ]
    graph = helper.make_graph(
        nodes,
        "foreign",
        [helper.make_tensor_value_info("images", TensorProto.FLOAT, [1, 3, 320, 320])],
        [helper.make_tensor_value_info("output0", TensorProto.FLOAT, [1, *output.shape])],
        [numpy_helper.from_array(output[None].astype(np.float32), "fixed")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])
    helper.set_model_props(model, {"names": names})
    onnx.save(model, path)
    return path


def padded(rows, count):
    return np.pad(np.array(rows, float), ((0, count - len(rows)), (0, 0)))


LAYOUTS = {
    "v5": padded([[100, 160, 40, 80, 0.9375, 0, 0.8], [200, 160, 40, 80, 0.9, 0.9, 0]], 6300),
    "v8 and 11": padded([[100, 160, 40, 80, 0, 0.75], [200, 160, 40, 80, 0.9, 0]], 2100).T,
    "with nms": padded([[80, 120, 120, 200, 0.75, 1], [180, 120, 220, 200, 0.9, 0]], 300),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_ultralytics_layouts_give_people_in_source_pixels(tmp_path, layout):
    found = load_people(foreign_model(tmp_path / "m.onnx", LAYOUTS[layout])).detect(
        np.zeros((320, 640, 3), np.uint8), 0.1
    )
    assert (found.boxes.tolist(), found.scores.tolist()) == ([[160, 80, 240, 240]], [pytest.approx(0.75, abs=0.005)])


def test_the_peer_and_the_shipped_model_see_the_same_people(data, street):
    peer, ours = (load_people(path) for path in (data.parent / "peers/yolov5n.onnx", assets.PEOPLE))
    theirs = peer.detect(street[0], 0.5)
    assert len(theirs) >= 2
    assert (iou(theirs.boxes, ours.detect(street[0], ours.threshold).boxes).max(1) > 0.5).all()


def test_a_wrong_model_file_names_its_fault(tmp_path):
    (tmp_path / "weights.pt").write_bytes(b"PK\x03\x04 a pickle")
    newer = onnx.load(assets.APPEARANCE)
    helper.set_model_props(newer, {"sitewatch": '{"version": 3}'})
    onnx.save(newer, tmp_path / "newer.onnx")
    faults = {
        tmp_path / "absent.onnx": "no such model",
        tmp_path / "weights.pt": "not an ONNX model",
        tmp_path / "newer.onnx": "newer Sitewatch",
        foreign_model(tmp_path / "pets.onnx", LAYOUTS["v5"], "{0: 'cat', 1: 'dog'}"): "no class called person",
        foreign_model(tmp_path / "classifier.onnx", np.zeros(1000)): "neither a Sitewatch model nor",
        assets.BEHAVIOURS: "see --behaviours",
    }
    for path, cause in faults.items():
        with pytest.raises(SettingsError, match=cause):
            load_people(path)


class WhiteFinder:
    """Finds the white patch, unless shrinking the picture to 200 pixels would leave under 8 of it."""

    size = 200

    def __call__(self, image, min_score):
        rows, columns = np.nonzero(image[..., 0] > 127)
        if not len(rows) or np.ptp(rows) * min(1, self.size / max(image.shape)) < 8:
            return Detections.empty()
        return Detections(
            as_boxes([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]), np.ones(1), np.zeros(1, int)
        )


@pytest.mark.parametrize("seed", range(20))
def test_tiles_find_an_object_once_wherever_it_lies_and_whatever_its_size(seed):
    rng, image = np.random.default_rng(seed), np.zeros((700, 1000, 3), np.uint8)
    side = int(rng.choice([12, 28, 90, 400]))
    x, y = rng.integers(0, 1000 - side), rng.integers(0, 700 - side)
    image[y : y + side, x : x + side] = 255
    found = Tiled(WhiteFinder())(image, 0.5)
    assert iou(found.boxes, as_boxes([x, y, x + side, y + side]))[:, 0].tolist() == [pytest.approx(1, abs=0.1)]


def test_small_people_are_not_judged_and_the_same_people_at_four_times_the_size_are(street):
    models = ModelPool(ModelChoice(second_look=False), video=False)  # The verifier may refuse a crop for other reasons.
    small = examine(street[0], models, None)
    large = examine(np.asarray(Image.fromarray(street[0]).resize((3072, 2304))), models, None)
    assert len(small.people) == len(large.people) >= 2
    assert [person.behaviours for person in small.people] == [None] * len(small.people)
    assert all(set(person.behaviours) == {"drink", "phone", "smoke"} for person in large.people)


def test_an_empty_picture_is_screened_whole_and_holds_nothing(cli, tmp_path):
    (tmp_path / "grey.jpg").write_bytes(jpeg(np.full((300, 400, 3), 128, np.uint8)))
    still = json.loads(cli("detect", "grey.jpg", "--no-second-look").out)
    assert (still["people"], still["objects"]) == ([], [])
    assert max(still["behaviours"].values()) < 0.2


def test_the_verifier_does_not_judge_an_empty_picture():
    still = sitewatch.detect_image(np.full((300, 400, 3), 128, np.uint8))
    assert (still.people, still.objects, still.behaviours) == ([], [], None)


@pytest.mark.parametrize("way", [1, -1])
def test_someone_who_is_found_only_when_upright_gets_their_box_where_they_lie(way):
    def upright_only(image, _):
        rows, columns = np.nonzero(image[..., 0])
        box = as_boxes([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1])
        head_up = image[rows.min(), columns.min() : columns.max(), 1].all() and np.ptp(rows) > np.ptp(columns)
        return Detections(box, np.array([0.9], np.float32), np.zeros(1, int))[: int(head_up)]

    image = np.zeros((200, 300, 3), np.uint8)
    image[120:150, 40:140, 0] = 255
    image[120:150, slice(120, 140) if way == 1 else slice(40, 60), 1] = 255
    models = ModelPool(ModelChoice(second_look=False), video=False)
    models.people = replace(models.people, detect=upright_only)
    assert [person.box for person in examine(image, models).people] == [(40, 120, 140, 150)]
