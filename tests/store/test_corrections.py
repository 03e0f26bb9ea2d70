"""What a store learns from verdicts."""

from datetime import timedelta

import numpy as np
import pytest
from records import add_event

from sitewatch.store import corrections, events, outbox, retention, reviews


def looking_like(degrees):
    """Two of these have the cosine of the angle between them as their likeness."""
    return np.pad([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))], (0, 766))


def phone(store, degrees, score=0.5, verdict=None, **values):
    event = add_event(
        store, **{"kind": "phone", "score": score, "threshold": 0.4, "vector": looking_like(degrees)} | values
    )
    return reviews.review(store, event.id, "ann", reviews.Changes(verdict=verdict)) if verdict else event


def test_a_dismissal_silences_weak_look_alikes_of_its_own_camera_and_kind(store):
    phone(store, 0, verdict="dismissed")
    assert phone(store, 15, receivers=["desk"]).silenced
    assert outbox.waiting(store) == {}
    others = [phone(store, 60), phone(store, 15, 0.9), phone(store, 0, camera="gate"), phone(store, 0, kind="smoke")]
    assert [event.silenced for event in others] == [False] * 4


def test_a_silenced_event_that_grows_stronger_is_sent_once_and_stays_out(store):
    phone(store, 0, verdict="dismissed")
    key = phone(store, 5, receivers=["desk"]).key
    assert [events.record(store, key, {"score": score}, ["desk"]).silenced for score in (0.6, 0.9, 0.5)] == [1, 0, 0]
    assert outbox.waiting(store) == {"desk": 1}


def test_a_confirmation_protects_what_is_more_like_it(store):
    phone(store, 0, verdict="dismissed")
    phone(store, 25, 0.9, "confirmed")
    assert [phone(store, degrees).silenced for degrees in (5, 20)] == [True, False]


@pytest.mark.parametrize("order", [("confirmed", "dismissed"), ("dismissed", "confirmed")])
def test_a_correction_that_would_have_lost_a_confirmed_event_has_no_effect(store, order):
    reviewed = {verdict: phone(store, 10 * (verdict == "confirmed"), verdict=verdict) for verdict in order}
    (correction,) = corrections.latest(store, 9)
    assert (correction.confirmed_lost, reviewed["confirmed"].silenced, phone(store, -5).silenced) == (1, False, False)
    reviews.review(store, reviewed["confirmed"].id, "ann", reviews.Changes(verdict="unreviewed"))
    assert phone(store, -5).silenced


def test_a_correction_ends_when_it_is_undone_or_its_verdict_is_withdrawn(store):
    first = phone(store, 0, verdict="dismissed")
    phone(store, 90, verdict="dismissed")
    corrections.undo(store, corrections.latest(store, 1)[0].id, "ann")
    assert [phone(store, degrees).silenced for degrees in (0, 90)] == [True, False]
    reviews.review(store, first.id, "ann", reviews.Changes(verdict="unreviewed"))
    assert not phone(store, 0).silenced


def test_verdicts_outlive_retention(store):
    dismissed = phone(store, 0, verdict="dismissed")
    phone(store, 90, 0.6, "confirmed")
    retention.forget_old_events(store, -timedelta(days=1))
    assert events.by_id(store, dismissed.id) is None
    assert phone(store, 0).silenced
    assert corrections.set_threshold(store, "yard", "phone", 0.7, "ann").confirmed_lost == 1


def test_a_suggested_threshold_keeps_every_confirmed_event(store):
    for verdict, scores in {"dismissed": (1.1, 1.2, 1.5, 3), "confirmed": (2, 4, 5)}.items():
        for score in scores:
            assert corrections.suggestions(store) == []
            phone(store, 0, score, verdict, kind="motion", vector=None)
    assert corrections.suggestions(store) == [corrections.Suggestion("yard", "motion", 1.51, 3, 3)]
    corrections.set_threshold(store, "yard", "motion", 1.51, "ann")
    assert corrections.suggestions(store) == []
    assert [phone(store, 0, score, kind="motion", vector=None).silenced for score in (1.4, 1.6)] == [True, False]
