"""`data`, `label` and `eval boxes`, as a user runs them."""

import json
import shutil
from collections import Counter

import cv2
import numpy as np
import pytest
from footage import rows_in, texture
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from sitewatch.core.sample import Label
from sitewatch.datasets.merging import merge
from sitewatch.datasets.reading import read_labels
from sitewatch.files.images import read_image
from sitewatch.inference.named_detector import load_detector


def write_csv(folder, pictures):
    """Each picture is a name, its pixels, and its one box's class."""
    folder.mkdir(parents=True)
    for name, image, _ in pictures:
        Image.fromarray(image).save(folder / name, quality=90)
    rows = "".join(f"{name},{kind},10,10,{image.shape[1] // 2},40\n" for name, image, kind in pictures)
    (folder / "labels.csv").write_text("file,class,xmin,ymin,xmax,ymax\n" + rows)


def scene(seed):
    """Sharp, and unlike any other."""
    blobs = cv2.resize(np.random.default_rng(seed).integers(0, 200, (5, 6, 3), np.uint8), (160, 120))
    return cv2.add(blobs, texture(160, 120, seed) // 128 * 50)


def test_check_finds_each_kind_of_fault_and_cleans_a_copy(cli, tmp_path):
    blurred, leaked = cv2.GaussianBlur(scene(9), (0, 0), 4), cv2.resize(scene(0), (120, 90))[:, ::-1]
    train = [(f"{n}.jpg", scene(n), "<b>") for n in range(5)] + [
        ("copy.jpg", scene(1), "<b>"),
        ("soft.jpg", blurred, "b"),
    ]
    write_csv(tmp_path / "set/train", train)
    write_csv(tmp_path / "set/valid", [("leak.jpg", leaked, "<b>"), ("fine.jpg", scene(7), "b")])
    (tmp_path / "set/train/4.jpg").write_bytes((tmp_path / "set/train/4.jpg").read_bytes()[:2000])
    with (tmp_path / "set/train/labels.csv").open("a") as file:
        file.write("3.jpg,b,1,1,wide,9\n../valid/fine.jpg,b,1,1,9,9\n")
    before = {path: path.read_bytes() for path in (tmp_path / "set").rglob("*.*")}

    ran = cli("data", "check", "set")
    assert (ran.status, "broken: 3; blurred: 1; groups of near-duplicates: 2; leaks between splits: 1" in ran.out) == (
        1,
        True,
    )
    for cause in (
        "xmax is 'wide'",
        "leaves the data set's folder",
        "4.jpg: image file is truncated",
        "train (0.jpg) and val",
    ):
        assert cause in ran.err
    report = (tmp_path / "data-check.html").read_text()
    assert ("<b>" in report, "&lt;b&gt;" in report, report.count("data:image/jpeg") > 8) == (False, True, True)

    assert cli("data", "check", "set/train", "set/valid", "--clean", "clean", "--to", "yolo").status == 0
    kept = {(sample.split, sample.image.stem) for sample in read_labels(tmp_path / "clean").samples}
    assert kept == {("train", "1"), ("train", "2"), ("val", "leak"), ("val", "fine")}
    assert cli("data", "check", "clean").status == 0
    assert cli("data", "convert", "clean", "--to", "voc", "--out", "set").status == 2
    assert {path: path.read_bytes() for path in (tmp_path / "set").rglob("*.*")} == before


def test_split_is_seeded_and_stratified_and_keeps_relatives_together(cli, tmp_path, street):
    pictures = [(f"IMG_{n}.jpg", scene(n), "rare" if n < 10 else "common") for n in range(70)]
    pictures += [(f"yard_{n}.jpg", street[3 * n][::4, 20 * n :: 4], "common") for n in range(4)]
    pictures += [(f"gate_mp4-{n}.jpg", scene(100 + n), "common") for n in range(4)] + [
        ("twin.jpg", scene(20), "common")
    ]
    write_csv(tmp_path / "set", pictures)
    splits = []
    for number, seed in enumerate((0, 0, 1)):
        assert cli("data", "split", "set", "--out", number, "--val", 0.2, "--test", 0.2, "--seed", seed).status == 0
        splits.append({sample.image.stem: sample.split for sample in read_labels(tmp_path / str(number)).samples})
    assert splits[0] == splits[1] != splits[2]
    for split in splits:
        assert Counter(split[f"IMG_{n}"] for n in range(10)) == {"train": 6, "val": 2, "test": 2}
        assert Counter(split.values())["val"] == pytest.approx(16, abs=1)
        assert [len({split[f"{name}{n}"] for n in range(4)}) for name in ("yard_", "gate_mp4-")] == [1, 1]
        assert split["twin"] == split["IMG_20"]
    ran = cli("data", "anchors", "set", "--count", 1, "--size", 80)
    assert (ran.out.split()[0], Image.open(tmp_path / "anchors.png").format) == ("35x15", "PNG")


def test_a_persons_box_wins_and_disagreements_are_listed():
    def box(name, x, **more):
        return Label(name, (x, 0, x + 10, 10), **more)

    drawn = [
        box("Person", 0),
        box("person", 20),
        box("cat", 40),
        box("helmet", 60),
        Label("person", (100, 0, 200, 50), True),
    ]
    found = [
        box("person", 1, id=4, score=0.9),
        box("dog", 41, score=0.8),
        box("person", 60, score=0.7),
        box("person", 150, score=0.6),
    ]
    merged, doubts = merge(drawn, found, ["person", "cat", "dog"])
    assert merged == [box("Person", 0, id=4), *drawn[1:], found[2]]
    assert [(doubt.label.box[0], doubt.reason) for doubt in doubts] == [
        (40, "the model calls it dog"),
        (60, "only the model found it"),
        (20, "the model did not find it"),
    ]


def test_labelling_a_video_keeps_ids_and_a_second_round_keeps_corrections(cli, tmp_path, street_clip):
    assert cli("label", street_clip, "--out", "first", "--every", 0.5).status == 0
    rows = rows_in(tmp_path / "first/labels.csv")
    assert sorted({row["file"] for row in rows}) == [f"street-frame-{n:06}.jpg" for n in (0, 5, 10, 15)]
    assert ({row["by"] for row in rows}, max(Counter(row["id"] for row in rows).values())) == ({"model"}, 4)
    assert all(row["id"] for row in rows)
    assert [label.id for sample in read_labels(tmp_path / "first").samples for label in sample.labels] == [
        int(row["id"]) for row in rows
    ]

    box = [int(rows[0][name]) + 2 for name in ("xmin", "ymin", "xmax", "ymax")]
    mine = f"file,class,xmin,ymin,xmax,ymax,behaviour\n{rows[0]['file']},person,{str(box)[1:-1]},phone\n"
    (tmp_path / "first/mine.csv").write_text(mine)
    assert cli("label", "first/images", "--labels", "first/mine.csv", "--out", "second").status == 0
    first = read_labels(tmp_path / "second").samples[0].labels
    assert (list(first[0].box), first[0].behaviour, first[0].score) == (box, "phone", None)
    assert len(rows_in(tmp_path / "second/review.csv")) == len(first) - 1 > 0


def test_labelling_with_a_foreign_file_and_a_detector_from_the_hub(cli, tmp_path, data):
    picture = data / "formats/same-labels/images/2007_000033.jpg"
    for number, model in enumerate([data.parent / "peers/yolov5n.onnx", "facebook/detr-resnet-50"]):
        ran = cli("label", picture, "--model", model, "--class", "airplane", "--out", number)
        assert ran.status == 0, ran.err
        best = max(read_labels(tmp_path / str(number)).samples[0].labels, key=lambda label: label.score)
        assert (best.name, best.box) == ("airplane", pytest.approx((9, 107, 499, 263), abs=25))


def test_eval_boxes_agrees_with_pycocotools_and_compares_models(cli, tmp_path, data):
    truth = json.loads((data / "people/coco/val/_annotations.coco.json").read_text())
    truth["images"] = truth["images"][:20]
    ids = {image["file_name"]: image["id"] for image in truth["images"]}
    truth["annotations"] = [each for each in truth["annotations"] if each["image_id"] in ids.values()]
    (tmp_path / "set").mkdir()
    (tmp_path / "set/labels.json").write_text(json.dumps({"info": {}} | truth))
    for name in ids:
        shutil.copy(data / "people/coco/val" / name, tmp_path / "set")
    peer = data.parent / "peers/yolov5n.onnx"
    ran = cli("eval", "boxes", "set", "--model", "people", "--model", peer, "--json", "a.json", "--report", "a.html")
    ours, theirs = json.loads((tmp_path / "a.json").read_text()).values()

    coco = COCO(tmp_path / "set/labels.json")
    (person,) = coco.getCatIds(["person"])
    results, finder = [], load_detector("people")
    for name, image_id in ids.items():
        found = finder.detect(read_image(tmp_path / "set" / name), 0.001)
        for (x1, y1, x2, y2), score in zip(found.boxes.tolist(), found.scores.tolist(), strict=True):
            box = [x1, y1, x2 - x1, y2 - y1]
            results.append({"image_id": image_id, "category_id": person, "score": score, "bbox": box})
    scoring = COCOeval(coco, coco.loadRes(results), "bbox")
    scoring.params.catIds = [person]
    for step in (scoring.evaluate, scoring.accumulate, scoring.summarize):
        step()
    figures = [ours["classes"]["person"][name] for name in ("AP", "AP50", "AP75", "small", "medium", "large")]
    assert figures == pytest.approx((100 * scoring.stats[:6]).tolist(), abs=0.01)
    assert ours["AP50 interval"][0] < figures[1] < ours["AP50 interval"][1]
    assert theirs["gain interval"][0] < theirs["mean"]["AP50"] - figures[1] < theirs["gain interval"][1]
    assert ("Left out" in ran.out, "Caltech" in ran.out) == (True, True)
    assert (tmp_path / "a.html").read_text().count("data:image/jpeg") > 10
