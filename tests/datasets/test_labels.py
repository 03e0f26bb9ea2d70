import json

import numpy as np
import pytest
from PIL import Image

from sitewatch.core.errors import InputError
from sitewatch.datasets.anchors import anchor_fit, cluster_anchors
from sitewatch.datasets.formats.mot import read_mot
from sitewatch.datasets.reading import read_labels
from sitewatch.datasets.timelines import TrueEpisode, read_abnormal_frames, read_episodes
from sitewatch.datasets.writing import write_dataset


def yolo(root, labels, layout="train: train/images\nnames: [a, b]", split="train"):
    for folder in ("images", "labels"):
        (root / split / folder).mkdir(parents=True)
    for name in ("one", "unlabelled"):
        Image.new("RGB", (200, 100)).save(root / split / "images" / f"{name}.jpg")
    (root / split / "labels/one.txt").write_bytes(labels.encode())
    (root / "data.yaml").write_text(layout)
    return root / "data.yaml"


@pytest.mark.parametrize(
    "labels",
    [
        "1 0.25 0.5 0.5 0.2",
        "\ufeff1\t0.25\t0.5\t0.5\t0.2\r\n\r\n",
        "1.0 0.245 0.5 0.51 0.2\n",
        "1 0 0.4 0.5 0.4 0.5 0.6 0.1 0.6\n",
    ],
)
def test_yolo_rows_as_tools_write_them(tmp_path, labels):
    one, unlabelled = read_labels(yolo(tmp_path, labels)).samples
    assert one.boxes[0].tolist() == pytest.approx([0, 40, 100, 60], abs=0.01)
    assert (one.labels[0].name, len(unlabelled.boxes)) == ("b", 0)


@pytest.mark.parametrize("stated", ["../valid/images", r"E:\old\set\valid\images", "/gone/val/images"])
def test_yolo_folders_are_found_beside_the_file(tmp_path, stated):
    path = yolo(tmp_path, "0 0.5 0.5 1 1", f"val: {stated}\nnames: {{0: 7, 1: no}}", "valid")
    dataset = read_labels(path, split="val")
    assert (dataset.classes, len(dataset.samples)) == (("7", "no"), 2)


def test_a_missing_split_is_not_answered_with_another(tmp_path):
    with pytest.raises(InputError, match="is missing"):
        read_labels(yolo(tmp_path, "", "val: val/images\nnames: [a]"), split="val")


@pytest.mark.parametrize(
    ("labels", "cause"), [("2 .5 .5 .1 .1", "class 2"), ("0 50 50 10 10", "fractions"), ("0 .5 .5", "four numbers")]
)
def test_a_wrong_yolo_row_names_its_line(tmp_path, labels, cause):
    with pytest.raises(InputError, match=rf"one\.txt, line 2: .*{cause}"):
        read_labels(yolo(tmp_path, "\n" + labels))


def coco(root, file_name="a.jpg"):
    Image.new("RGB", (200, 100)).save(root / "a.jpg")
    content = {
        "images": [{"id": 0, "file_name": file_name, "width": 0, "height": 0}],
        "categories": [{"id": 90, "name": "cup"}, {"id": 0, "name": "person"}],
        "annotations": [
            {"id": 1, "image_id": 0, "category_id": 0, "bbox": [1, 2, 3, 4], "iscrowd": 1},
            {"id": 1, "image_id": 0, "category_id": 90, "bbox": [5, 6, 7, 8]},
        ],
    }
    (root / "labels.json").write_text(json.dumps(content))
    return root / "labels.json"


def test_coco_ids_are_mapped_and_crowds_ignored(tmp_path):
    dataset = read_labels(coco(tmp_path))
    (sample,) = dataset.samples
    assert [label.name for label in sample.labels] == ["person", "cup"]
    assert (sample.size, sample.ignored.tolist()) == ((200, 100), [True, False])
    assert sample.boxes.tolist() == [[1, 2, 4, 6], [5, 6, 12, 14]]


def test_a_name_that_leaves_the_folder_is_refused(tmp_path):
    Image.new("RGB", (200, 100)).save(tmp_path / "outside.jpg")
    (tmp_path / "set").mkdir()
    with pytest.raises(InputError, match=r"\.\./outside\.jpg leaves"):
        read_labels(coco(tmp_path / "set", "../outside.jpg"))


@pytest.mark.parametrize("distance", ["euclidean", "ratio"])
def test_anchors_land_on_the_clusters(distance):
    true = np.array([[10, 20], [40, 90], [200, 150]])
    sizes = true.repeat(100, axis=0) * np.random.default_rng(0).uniform(0.9, 1.1, (300, 2))
    anchors = cluster_anchors(sizes, 3, distance)
    assert anchors == pytest.approx(true, rel=0.03)
    assert (anchor_fit(sizes, anchors), anchor_fit(sizes, anchors[:1] / 2)) == (1, pytest.approx(1 / 3))


@pytest.mark.parametrize(
    "text",
    [
        "source,kind,start,end\na.mp4,phone,61.5,75\n",
        "\ufeffTrue episodes;;;\r\n;;;\r\nSource;KIND;Start;End\r\n;;;\r\na.mp4;Phone;61,5;75\r\n",
        'end\tstart\tnote\tkind\tsource\n1:15\t"0:01:01.5"\tseen twice\t phone \ta.mp4',
    ],
)
def test_episodes_as_spreadsheets_save_them(tmp_path, text):
    (tmp_path / "a.csv").write_bytes(text.encode())
    assert read_episodes(tmp_path / "a.csv") == [TrueEpisode("a.mp4", "phone", 61.5, 75)]


@pytest.mark.parametrize(
    ("row", "cause"),
    [("a,phone,soon,5", "not a number"), ("a,phone,9,5", "after the start"), ("a,phone,1,5,2,5", "more cells")],
)
def test_a_wrong_episode_names_its_line(tmp_path, row, cause):
    (tmp_path / "a.csv").write_text(f"source,kind,start,end\n{row}\n")
    with pytest.raises(InputError, match=f"line 2: .*{cause}"):
        read_episodes(tmp_path / "a.csv")


def test_frame_numbers_and_flags_as_spreadsheets_show_them(tmp_path):
    (tmp_path / "a.csv").write_text('clip,frame,abnormal\na,"1,200",TRUE\na,7.0,0\n')
    assert read_abnormal_frames(tmp_path / "a.csv") == {"a": {1200: True, 7: False}}


def test_mot_truth_knows_which_rows_count(tmp_path):
    (tmp_path / "gt.txt").write_text(
        "1,1,1,2,3,4,1,1,0.5\n1,2,1,2,3,4,0,8,1\n1,3,1,2,3,4,1,-4.1,7,0\n1,4,1,2,3,4,0,9,1"
    )
    rows = read_mot(tmp_path / "gt.txt")
    assert (rows.counted.tolist(), rows.distracting.tolist()) == ([1, 0, 1, 0], [0, 1, 0, 0])
    assert rows.boxes[0].tolist() == [1, 2, 4, 6]
    (tmp_path / "gt.txt").write_text("1,,1,2,3,4,1,1,0.5")
    with pytest.raises(InputError, match="line 1"):
        read_mot(tmp_path / "gt.txt")


def test_frames_with_one_name_keep_their_own_videos_labels_and_get_names_of_their_own(tmp_path):
    for width, stem in enumerate(("a/0", "b/0", "b/0-2", "c/0"), start=10):
        for path in (picture := tmp_path / f"set/images/{stem}.jpg", labels := tmp_path / f"set/labels/{stem}.txt"):
            path.parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (width, 10)).save(picture)
        labels.write_text(f"{width} 0.5 0.5 0.2 0.2")
    write_dataset(read_labels(tmp_path / "set"), "coco", tmp_path / "copy")
    copies = {each.image.stem: (each.size[0], each.labels[0].name) for each in read_labels(tmp_path / "copy").samples}
    assert copies == {"0": (10, "10"), "0-2": (12, "12"), "0-3": (11, "11"), "0-4": (13, "13")}

    (tmp_path / "set/labels/0.txt").write_text("0 0.5 0.5 0.2 0.2")
    with pytest.raises(InputError, match="could be any of"):
        read_labels(tmp_path / "set")
