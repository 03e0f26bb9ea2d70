import copy
import json
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from footage import events_in, write_video
from PIL import Image
from programs import Service, eventually
from shapes import picture, write_recipe, write_shapes

from sitewatch import assets
from sitewatch.core.boxes import as_boxes, iou
from sitewatch.core.errors import SettingsError
from sitewatch.evaluation.replay import replay
from sitewatch.inference.appearance import load_appearance
from sitewatch.inference.behaviours import BehaviourModel
from sitewatch.inference.named_detector import load_detector
from sitewatch.inference.torch_weights import read_network, read_tensors
from sitewatch.runs.reading import StoredRun
from sitewatch.training import export as exporting
from sitewatch.training import run as running
from sitewatch.training.export import export
from sitewatch.training.recipe import read_recipe
from sitewatch.training.run import Run

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A whole-frame model of the toy shapes, trained and exported."""
    root = tmp_path_factory.mktemp("shapes")
    recipe = read_recipe(write_recipe(root, schedule={"epochs": 6, "batch": 8}, train=[{"labels": "data.yaml"}] * 8))
    Run(recipe, root / "run", CPU).train()
    export(root / "run", root / "shapes.onnx")
    return root


@pytest.fixture(scope="module", autouse=True)
def tracing_each_model_once():
    """Tracing a graph takes longer than the training."""
    trace, graphs = exporting._first_graph, {}

    def remembered(network, card):
        if (key := (card.name, card.input, *card.scores.values())) not in graphs:
            graphs[key] = trace(network, card)
        return copy.deepcopy(graphs[key])

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(exporting, "_first_graph", remembered)
        yield


def test_a_trained_model_finds_its_objects_in_a_new_picture(cli, trained):
    image, index, box = picture(np.random.default_rng(99))
    Image.fromarray(image).resize((128, 128)).save("new.png")
    (line,) = cli("detect", "new.png", "--behaviours", trained / "shapes.onnx", "--min-score", 0.2).lines()
    best = line["objects"][0]
    assert best["label"] == ("phone", "smoke")[index]
    assert iou(as_boxes(best["box"]), as_boxes(2 * box)) > 0.6
    assert json.loads((trained / "run/history.jsonl").read_text().splitlines()[-1])["merit"] > 80
    assert Image.open(trained / "run/curves.png").width > 500


def test_a_whole_frame_model_has_its_boxes_tracked_and_one_episode_is_one_event(cli, trained, tmp_path):
    frames = np.random.default_rng(0).integers(90, 140, (1, 64, 64, 3), dtype=np.uint8).repeat(50, axis=0)
    for index in range(10, 45):
        frames[index, 20:44, index // 2 : index // 2 + 24] = (230, 30, 30)
    write_video(tmp_path / "red.mp4", frames)
    (tmp_path / "site.yaml").write_text("cameras: {a: {rules: [{kind: phone}, {kind: smoke}]}}")
    assert cli("watch", "red.mp4", "--behaviours", trained / "shapes.onnx", "--site", "site.yaml").status == 0
    (event,) = events_in(tmp_path / "sitewatch-out/red")
    assert (event["kind"], event["start"], event["end"]) == (
        "phone",
        pytest.approx(1, abs=0.5),
        pytest.approx(4.4, abs=0.3),
    )


def test_a_class_with_a_capital_letter_or_a_built_in_kinds_name_is_served_and_replayed(cli, trained, tmp_path):
    model = onnx.load(trained / "shapes.onnx")
    model.metadata_props[0].value = model.metadata_props[0].value.replace("phone", "Hat").replace("smoke", "crowd")
    onnx.save(model, tmp_path / "hats.onnx")
    frames = np.random.default_rng(0).integers(90, 140, (40, 64, 64, 3), dtype=np.uint8)
    frames[:, 20:44, 10:34] = (230, 30, 30)
    yard = {"source": str(write_video(tmp_path / "red.mp4", frames)), "rules": [{"kind": "hat"}, {"kind": "crowd"}]}
    with Service(tmp_path, {"cameras": {"yard": yard}, "models": {"behaviours": "hats.onnx"}}) as service:
        assert eventually(lambda: service.events(kind="Hat"))[0]["reason"].startswith("Person 1 is seen with Hat")
    assert cli("watch", "--site", "site.yaml", "--no-render").status == 0
    run = StoredRun(tmp_path / "sitewatch-out/red")
    assert [[event.kind for event in events] for events in replay(run, {"Hat": 0.1}, [1, 20])] == [["Hat"], []]


def test_an_exported_file_names_no_path_and_can_be_trained_from(trained):
    assert str(Path(torch.__file__).parent).encode() not in (trained / "shapes.onnx").read_bytes()
    recipe = write_recipe(trained, "again.yaml", start_from="shapes.onnx", schedule={"epochs": 1, "rate": 1e-5})
    Run(read_recipe(recipe), trained / "again", CPU).train()
    assert read_network(trained / "again/best.safetensors")[1].scores["AP50 phone"] > 80


def test_an_export_that_disagrees_with_torch_is_not_written(cli, trained, monkeypatch, tmp_path):
    monkeypatch.setattr(
        "sitewatch.training.export.as_input", lambda pixels: torch.zeros(pixels.shape).permute(0, 3, 1, 2)
    )
    ran = cli("export", trained / "run", "--out", "bad.onnx")
    assert (ran.status, "differ from torch" in ran.err, (tmp_path / "bad.onnx").exists()) == (1, True, False)


def test_an_int8_export_finds_the_same_and_one_that_loses_too_much_is_refused(cli, trained, monkeypatch, tmp_path):
    assert "in floats" in cli("export", trained / "run", "--int8", "--max-loss", 5, "--out", "int8.onnx").out
    image = picture(np.random.default_rng(99))[0]
    exact, rounded = (load_detector(str(path)).detect(image, 0.2) for path in (trained / "shapes.onnx", "int8.onnx"))
    assert (rounded.classes[0], rounded.scores[0]) == (exact.classes[0], pytest.approx(exact.scores[0], abs=0.1))
    assert iou(exact.boxes[:1], rounded.boxes[:1]) > 0.85
    assert "quantised" in cli("train", trained / "data.yaml", "--from", "int8.onnx", "--out", "run").err

    monkeypatch.setattr("sitewatch.training.quantising.GREATEST_WEIGHT", 0.1)
    ran = cli("export", trained / "run", "--int8", "--max-loss", 5, "--out", "bad.onnx")
    assert (ran.status, "quantising lowers AP50" in ran.err, (tmp_path / "bad.onnx").exists()) == (1, True, False)


def test_fine_tuning_keeps_what_it_knew_of_a_class_and_takes_a_new_one(cli, trained, tmp_path):
    write_shapes(tmp_path)
    labels = tmp_path / "data.yaml"
    labels.write_text(labels.read_text().replace("phone", "helmet"))
    ran = cli("train", labels, "--from", trained / "shapes.onnx", "--epochs", 2, "--out", "run")
    assert ran.status == 0, ran.err
    _, card = read_network(tmp_path / "run/best.safetensors")
    assert (card.classes, card.scores["AP50 smoke"] > 80) == (("helmet", "smoke"), True)
    assert "has no class hat" in cli("train", labels, "--from", "people", "--class", "hat", "--out", "other").err


@pytest.mark.parametrize("optimiser", ["adamw", "sgd"])
def test_a_killed_run_resumes_exactly_across_the_end_of_the_frozen_phase(tmp_path, monkeypatch, trained, optimiser):
    monkeypatch.setattr(running, "CHECKPOINT_SECONDS", 0)
    changes = {"schedule": {"optimiser": optimiser, "frozen_epochs": 1}, "start_from": str(trained / "shapes.onnx")}
    recipe = read_recipe(write_recipe(tmp_path, **changes))
    Run(recipe, tmp_path / "unbroken", CPU).train()

    for last_step in (2, 6):

        def die(progress, last_step=last_step):
            if progress.done == last_step:
                raise KeyboardInterrupt

        with pytest.raises(KeyboardInterrupt):
            Run(recipe, tmp_path / "broken", CPU, die).train()
    Run(recipe, tmp_path / "broken", CPU).train()

    whole, resumed = (read_tensors(tmp_path / name / "checkpoint.safetensors")[0] for name in ("unbroken", "broken"))
    assert whole.keys() == resumed.keys()
    assert [name for name in whole if not torch.equal(whole[name], resumed[name])] == []


def test_a_run_refuses_to_go_on_under_other_settings(trained):
    with pytest.raises(SettingsError, match=r"other settings for .*seed"):
        Run(read_recipe(write_recipe(trained, "other.yaml", seed=1)), trained / "run", CPU)


def test_a_loss_that_is_not_finite_stops_the_run_and_spares_the_checkpoint(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(running, "CHECKPOINT_SECONDS", 0)
    ran = cli("train", write_recipe(tmp_path, schedule={"rate": 1e20}), "--out", "run")
    assert (ran.status, "loss is not finite" in ran.err) == (1, True)
    assert all(tensor.isfinite().all() for tensor in read_tensors(tmp_path / "run/checkpoint.safetensors")[0].values())


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"schedule": {"epoch": 3}}, "schedule.epoch: unknown key"),
        ({"network": "tacr-huge"}, "no preset is called tacr-huge"),
        ({"classes": ["hat"]}, "has the classes phone, smoke"),
        ({"train": [{"labels": "data.yaml", "classes": {"phone": "mobile"}}]}, "names mobile"),
    ],
)
def test_a_wrong_recipe_is_refused_with_its_cause(cli, tmp_path, changes, cause):
    ran = cli("train", write_recipe(tmp_path, **changes), "--out", "run")
    assert (ran.status, cause in ran.err) == (2, True)


def test_a_teacher_boxes_class_folders_and_goes_into_the_model_file(cli, tmp_path):
    from transformers import Dinov2Config, Dinov2Model

    from sitewatch.training.corpus import read_corpus
    from sitewatch.training.teaching import teach

    torch.manual_seed(0)
    config = Dinov2Config(hidden_size=64, num_hidden_layers=1, num_attention_heads=2, patch_size=14, image_size=224)
    Dinov2Model(config).save_pretrained(tmp_path / "dino")
    rng, hidden_boxes = np.random.default_rng(1), {}
    for number in range(130):
        image, index, hidden_boxes[f"{number}.png"] = picture(rng)
        (folder := tmp_path / "folders" / ("phone", "smoke")[index]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(folder / f"{number}.png")
    path = write_recipe(
        tmp_path,
        input={"size": 64, "region": "person"},
        train=[{"labels": "data.yaml"}, {"labels": "folders"}],
        val=[{"labels": "folders"}],
        teacher={"model": str(tmp_path / "dino"), "classes": ["phone", "smoke"], "second_look": True},
    )
    assert cli("train", path, "--out", "run", "--export", "taught.onnx").status == 0

    recipe = read_recipe(path)
    taught = teach(read_corpus(recipe), recipe, tmp_path / "run", CPU, lambda _: None).train[64:]
    fits = [iou(each.truth.boxes, as_boxes(hidden_boxes[each.image.name])).max(initial=0) for each in taught]
    assert np.mean(fits) > 0.7

    checked, alone = (BehaviourModel(tmp_path / "taught.onnx", second_look) for second_look in (True, False))
    pictures = [(image, ("phone", "smoke")[index]) for image, index, _ in (picture(rng) for _ in range(10))]
    with_teacher, without = (
        np.mean([model.classify(image, None, 0.5).scores[name] for image, name in pictures])
        for model in (checked, alone)
    )
    assert with_teacher > 2 * without


def test_the_appearance_recipe_makes_a_model_that_tells_people_apart(cli, data, street, tmp_path):
    source = {"labels": str(data / "people/voc/train/_annotations.coco.json"), "crops": "person"}
    (tmp_path / "a.yaml").write_text(json.dumps({"name": "a", "network": "appearance", "train": [source], "steps": 15}))
    assert cli("train", "a.yaml", "--out", "run", "--export", "a.onnx").status == 0
    boxes = as_boxes([[100, 400, 140, 500], [102, 402, 142, 502], [400, 10, 440, 110]])
    grass, same_grass, wall = load_appearance(tmp_path / "a.onnx").embed(street[0], boxes)
    assert grass @ same_grass > grass @ wall


@pytest.mark.parametrize("name", ["people", "behaviours"])
def test_the_shipped_models_are_those_of_their_recipes(name):
    recipe = read_recipe(Path(__file__).parents[2] / "recipes" / f"{name}.yaml")
    _, card = read_network(assets.PEOPLE.with_stem(name))
    assert (card.classes, card.input) == (recipe.classes, recipe.input)
    assert type(recipe.network).model_validate(card.network) == recipe.network
    assert set(card.data) == {source.credit for source in recipe.train}
