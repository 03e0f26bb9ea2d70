import numpy as np
from programs import missing

from sitewatch.drawing import text


def test_names_in_chinese_are_drawn_with_a_font_of_the_machine_and_never_as_question_marks(monkeypatch):
    if not text._font_with(frozenset("仓库大门")):
        missing("a Chinese font")
    store, gate, unknown = (text.ink_of(name, 0.5) for name in ("仓库", "大门", "??"))
    assert not np.array_equal(store, gate)
    assert store.any() and not np.array_equal(store, unknown)
    monkeypatch.setattr(text, "_font_with", lambda _: None)
    assert np.array_equal(text.ink_of("Bay 码头", 0.5), text.ink_of("Bay ", 0.5))
