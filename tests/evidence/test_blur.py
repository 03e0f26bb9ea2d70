import av
import numpy as np
import pytest
from footage import with_noise

import sitewatch
from sitewatch.evidence.blur import HeadFinder
from sitewatch.inference.pool import ModelChoice, ModelPool


@pytest.fixture(scope="module")
def finder():
    return HeadFinder(ModelPool(ModelChoice(second_look=False)))


def covered(heads, x, y):
    return ((heads[:, :2] <= (x, y)) & ((x, y) <= heads[:, 2:])).all(1).any()


def test_people_of_whom_no_box_was_stored_are_blurred(finder, street):
    people = [person.box for person in sitewatch.detect_image(street[0], min_score=0.5).people]
    heads = finder.heads(street[0], [])
    assert len(people) >= 3
    assert all(covered(heads, (x1 + x2) / 2, y1 + (y2 - y1) / 10) for x1, y1, x2, y2 in people)


def test_in_a_close_view_the_head_goes_and_the_body_stays(finder, data):
    with av.open(data / "clips/smoke-1.mp4") as video:
        image = with_noise(next(video.decode(video=0)).to_ndarray(format="rgb24"))
    still = sitewatch.detect_image(image)
    face = max((each for each in still.objects if each.label == "face"), key=lambda each: each.score).box
    person = still.people[0].box
    heads = finder.heads(image, [[1, *np.divide(person, image.shape[1::-1] * 2)]])
    assert all(covered(heads, x, y) for x in face[::2] for y in face[1::2])
    assert not covered(heads, (face[0] + face[2]) / 2, face[3] + (face[3] - face[1]) / 2)
