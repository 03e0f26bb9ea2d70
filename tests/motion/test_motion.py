import itertools
import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from footage import Crowd, texture
from safetensors.numpy import save_file
from scenes import engine

from sitewatch.core.boxes import as_boxes, iou, size_of
from sitewatch.core.errors import SettingsError
from sitewatch.core.frame import Frame
from sitewatch.core.scene import Scene
from sitewatch.motion.features import FeatureMapper, directed_speeds, influence_map
from sitewatch.motion.flow import FlowMeter
from sitewatch.motion.model import MotionModel, TrainingBuffer
from sitewatch.motion.monitor import MotionMonitor
from sitewatch.motion.settings import METHODS

NOBODY = as_boxes([])


def frame_of(image, time, index=0):
    return Frame(index, time, size_of(image), (image if image.ndim == 3 else np.dstack([image] * 3)).view)


def learn(frames, method="default"):
    settings = METHODS[method]
    meter, mapper = FlowMeter(settings.flow), FeatureMapper(settings)
    buffer = TrainingBuffer(settings, calibrated=True)
    for index, image in enumerate(frames):
        buffer.add(mapper.sample(meter.measure(frame_of(image, index / 10, index)), NOBODY, size_of(image)))
    return buffer.model("yard.motion")


@pytest.fixture(scope="module")
def model():
    return learn(Crowd().frames(30))


def watch(frames, model, fps=10, ignored=(), times=None, **changes):
    """The events, notes and readings that motion alone gives."""
    notes, events, readings = [], [], []
    settings = replace(METHODS[model.method if model else "default"], **changes)
    meter, mapper = FlowMeter(settings.flow), FeatureMapper(settings)
    monitor, rules = MotionMonitor(model, settings, None, notes.append), engine(rules=[{"kind": "motion"}])
    for index, image in enumerate(frames):
        time = times[index] if times else index / fps
        sample = mapper.sample(meter.measure(frame_of(image, time, index)), NOBODY, size_of(image), ignored)
        signal = monitor.score(sample, size_of(image), [])
        readings.append(next(iter(signal.readings), None))
        events += rules.update(Scene(time, size_of(image), signals={"motion": signal}))
    return events + rules.finish(), notes, readings


@pytest.mark.parametrize("method", METHODS)
def test_flow_measures_a_known_speed(method):
    meter, yard = FlowMeter(METHODS[method].flow), texture(320, 240, 0)[..., 0]
    for step in range(2):
        image = yard.copy()
        image[80 - step : 160 - step, 100 + 3 * step : 180 + 3 * step] = texture(80, 80, 1)[..., 0]
        velocity = meter.measure(frame_of(image, step / 10)).velocity
    assert np.median(velocity[95:145, 115:165], axis=(0, 1)) == pytest.approx([30, -10], abs=2)
    assert not velocity[:60].any()


@pytest.mark.parametrize("upright", [False, True])
def test_two_small_things_far_apart_each_keep_their_speed_and_place(upright):
    meter, yard = FlowMeter(METHODS["default"].flow), texture(320, 240, 0)[..., 0]
    for step in range(2):
        image = yard.copy()
        image[20:60, 20 + 4 * step : 60 + 4 * step] = texture(40, 40, 1)[..., 0]
        image[180 - 3 * step : 220 - 3 * step, 260:300] = texture(40, 40, 2)[..., 0]
        velocity = meter.measure(frame_of(image.T.copy() if upright else image, step / 10)).velocity
    velocity = velocity.transpose(1, 0, 2)[..., ::-1] if upright else velocity
    assert np.median(velocity[30:50, 34:54], axis=(0, 1)) == pytest.approx([40, 0], abs=4)
    assert np.median(velocity[187:207, 270:290], axis=(0, 1)) == pytest.approx([0, -30], abs=4)
    assert not velocity[70:170].any()


def test_opposed_movements_in_one_cell_do_not_cancel():
    velocity = np.zeros((32, 32, 2), np.float32)
    velocity[:8, :16, 0], velocity[8:16, :16, 0] = 30, -30
    assert directed_speeds(velocity)[0, 0, [0, 2, 4, 6]].tolist() == [30, 0, 30, 0]


def test_a_block_influences_only_the_blocks_ahead_of_it_and_within_reach():
    velocity = np.zeros((32, 64, 2), np.float32)
    velocity[:8, 24:32, 0] = 15  # 1.5 pixels a step, so it reaches 12 pixels: one block on, or one diagonally.
    expected = np.zeros((2, 4, 8))
    expected[0, 1, 0], expected[0, 2, 0] = np.exp(-8 / 1.5), np.exp(-8 / 1.5) + np.exp(-np.hypot(8, 8) / 1.5)
    assert influence_map(velocity) == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("fps", [5, 10])
def test_a_crowd_that_runs_is_one_global_event(model, fps):
    crowd = Crowd()
    (event,), _, _ = watch([*crowd.frames(3, fps), *crowd.frames(3, fps, speed=50), *crowd.frames(2, fps)], model, fps)
    assert (event.scope, event.start, event.end) == ("global", pytest.approx(3.3, abs=0.5), pytest.approx(6, abs=0.5))
    assert "times the usual speed here" in event.reason


def test_the_papers_method_also_finds_the_running():
    crowd = Crowd()
    paper = learn(crowd.frames(10), "paper")
    (event,), _, _ = watch([*crowd.frames(2), *crowd.frames(2, speed=60)], paper)
    assert event.start == pytest.approx(2.2, abs=0.5)


def test_one_runner_is_a_local_event_with_a_box_and_heat_on_them(model):
    crowd = Crowd()
    crowd.places[0] = 40, 110
    (event,), _, scores = watch(crowd.frames(3, first_speed=70), model)
    runner = as_boxes([[31 + 7 * step, 110, 47 + 7 * step, 150] for step in range(30)])
    boxed = [iou(as_boxes(score.box), box[None]) > 0.4 for score, box in zip(scores[1:], runner[1:], strict=True)]
    assert event.scope == "local"
    assert np.mean(boxed) > 0.6
    assert np.median([score.heat[130, 39 + 7 * step] for step, score in enumerate(scores) if step]) > 1
    assert np.mean([score.heat[:60].any() for score in scores[1:]]) < 0.25


def test_a_runner_in_an_ignore_area_is_no_alert(model):
    crowd = Crowd()
    crowd.places[0] = 40, 110
    assert watch(crowd.frames(3, first_speed=70), model, ignored=[[(0, 0.4), (1, 0.4), (1, 0.7), (0, 0.7)]])[0] == []


def test_going_the_wrong_way_is_named(model):
    (event,), _, _ = watch(Crowd().frames(3, speed=-23), model)
    assert "against the usual direction" in event.reason


def shaken(image, index):
    x, y = np.random.default_rng(index).uniform(-4, 4, 2)
    return cv2.warpAffine(image, np.array([[1, 0, x], [0, 1, y]]), (320, 240), borderMode=cv2.BORDER_REFLECT)


DISTURBANCES = {
    "nothing": lambda image, index: image,
    "cut": lambda image, index: image[::-1, ::-1].copy(),
    "lights on": lambda image, index: cv2.convertScaleAbs(image, alpha=1.4),
    "flicker": lambda image, index: cv2.convertScaleAbs(image, alpha=1 + 0.05 * (index % 2)),
    "slow pan": lambda image, index: np.roll(image, index, axis=1),
    "fast pan": lambda image, index: np.roll(image, 9 * index, axis=1),
    "shaking": shaken,
    "clock": lambda image, index: cv2.putText(image.copy(), f"12:{index * 37:05}", (10, 30), 0, 0.9, (255,) * 3, 2),
    "larger": lambda image, index: cv2.resize(image, (640, 480)),
    "wider": lambda image, index: cv2.resize(image, (640, 360)),
}


@pytest.mark.parametrize("name", DISTURBANCES)
def test_a_disturbance_is_no_alert(model, name):
    crowd = Crowd()
    before = list(crowd.frames(1))
    events, _, _ = watch(
        before + [DISTURBANCES[name](image, index) for index, image in enumerate(crowd.frames(4))], model
    )
    assert events == []


LIGHTS = {
    "flashing beacon": lambda index: 1 + 0.3 * np.linspace(0.2, 1, 320)[:, None] * (index // 3 % 2),
    "swaying exposure": lambda index: 1 + 0.15 * np.sin(index * 2 * np.pi / 30),
}


@pytest.mark.parametrize("light", LIGHTS)
def test_changing_light_raises_nothing_and_hides_nothing(model, light):
    crowd = Crowd()
    frames = [*crowd.frames(4), *crowd.frames(3, speed=50)]
    lit = [(image * LIGHTS[light](index)).clip(0, 255).astype(np.uint8) for index, image in enumerate(frames)]
    (event,), _, _ = watch(lit, model)
    assert event.start == pytest.approx(4.3, abs=0.5)


def test_fast_motion_over_most_of_the_picture_is_no_cut(model):
    calm = list(Crowd().frames(1))
    stampede = [image.copy() for image in Crowd().frames(2)]
    for index, image in enumerate(stampede):
        image[40:200] = np.roll(texture(320, 160, 7), 7 * index, axis=1)
    (event,), _, _ = watch(calm + stampede, model)
    assert event.start < 2


def test_a_second_incident_is_a_new_event_while_the_first_goes_on(model):
    frames = list(Crowd(count=0).frames(9))
    for index, image in enumerate(frames):
        x = 35 + 7 * abs(index % 16 - 8)
        image[50:90, x : x + 20] = texture(20, 40, 3)
        if index >= 60:
            image[180:220, x + 200 : x + 220] = texture(20, 40, 2)
    first, second = sorted(watch(frames, model)[0], key=lambda event: event.start)
    assert (first.start < 1, first.end > 8, second.start) == (True, True, pytest.approx(6.3, abs=0.5))


def test_the_backlog_of_a_stalled_stream_is_no_alert(model):
    """For three seconds nothing comes, and then it all comes at four times its speed."""
    times = np.cumsum([0.1] * 30 + [3] + [0.025] * 39 + [0.1] * 20).tolist()
    assert watch(Crowd().frames(9), model, times=times)[0] == []


def test_with_no_model_the_start_is_learned_and_named():
    crowd = Crowd()
    (event,), notes, scores = watch([*crowd.frames(12), *crowd.frames(2, speed=70)], None)
    assert [score is None for score in scores] == [True] * 101 + [False] * 39
    assert "from 0:00.0 to 0:10.0" in notes[0]
    assert event.start == pytest.approx(12.3, abs=0.4)


def test_another_cameras_model_is_named_and_taken_up_again_if_its_view_returns(model):
    events, notes, _ = watch([*Crowd(seed=5).frames(3, speed=70), *Crowd().frames(3, speed=70)], model)
    assert "yard.motion was calibrated on another camera's view" in notes[0]
    assert "yard.motion again" in notes[1]
    assert [event.start > 3 for event in events] == [True]


def test_slow_change_is_followed_and_an_incident_is_not(model):
    crowd = Crowd()
    (sudden,), _, _ = watch(crowd.frames(20, fps=5, speed=35), model, fps=5, refit_seconds=5)
    assert (sudden.start < 2, sudden.end > 19) == (True, True)
    quickening = (crowd.frames(seconds, fps=5, speed=speed) for seconds, speed in ((25, 25), (30, 30), (5, 35)))
    assert watch(itertools.chain(*quickening), model, fps=5, refit_seconds=5)[0] == []


def test_a_saved_model_scores_as_before(model, tmp_path):
    model.write(tmp_path / "yard.motion")
    frames = list(Crowd().frames(1, speed=40))
    before, after = (watch(frames, each)[2][-1] for each in (model, MotionModel.read(tmp_path / "yard.motion")))
    assert after == before


def test_a_newer_or_foreign_file_is_refused(tmp_path):
    save_file({}, tmp_path / "newer", {"sitewatch-motion": json.dumps({"version": 3})})
    (tmp_path / "foreign").write_text("not a motion file")
    for name, cause in (("newer", "newer Sitewatch"), ("foreign", "not a motion file"), ("absent", "no such")):
        with pytest.raises(SettingsError, match=cause):
            MotionModel.read(tmp_path / name)
