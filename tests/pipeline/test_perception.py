from dataclasses import replace

import numpy as np
import pytest

from sitewatch.core.frame import Frame
from sitewatch.core.images import size_of
from sitewatch.pipeline.analysis import Analysis
from sitewatch.pipeline.job import Job, JobSettings
from sitewatch.rules.camera import Camera


def watch(images):
    """At ten frames a second: the results, and how often the detector ran."""
    job, runs = Job.load(JobSettings(second_look=False)), []
    people = job.models.people
    counted = replace(people, detect=lambda *given: runs.append(1) or people.detect(*given))
    analysis = Analysis(replace(job, models=replace(job.models, people=counted)), Camera(), "yard")
    frames = (Frame(index, index / 10, size_of(image), image.view) for index, image in enumerate(images))
    perception = analysis.perception
    return [analysis.step(perception.search(perception.sense(frame)), None) for frame in frames], len(runs)


def noisy(image, count):
    rng = np.random.default_rng(0)
    return [(image + rng.normal(0, 2, image.shape)).clip(0, 255).astype(np.uint8) for _ in range(count)]


def test_someone_who_stands_still_stays_tracked_without_the_detector(street):
    results, runs = watch(noisy(street[10][120:376, 200:584], 30))
    assert runs == 1
    assert {person.id for person in results[-1].people} == {person.id for person in results[5].people} != set()


@pytest.mark.parametrize("entry", [10, 11])
def test_someone_who_enters_a_still_scene_is_tracked_within_half_a_second(street, entry):
    empty = street[0][320:, :384]
    busy = [image[120:376, 200:584] for image in street[10:15]]
    results, runs = watch([*noisy(empty, entry), *busy])
    assert [bool(result.people) for result in (results[entry - 1], results[entry + 4])] == [False, True]
    assert runs <= 1 + len(busy)
