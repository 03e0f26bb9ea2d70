import json

import pytest
from scenes import EVERYWHERE

from sitewatch.config.site import Site
from sitewatch.core.errors import SettingsError
from sitewatch.store.schema import Drawing

CORNER = [[0, 0], [0.1, 0], [0, 0.1]]


def read_site(tmp_path, text):
    (tmp_path / "site.yaml").write_bytes((text if isinstance(text, str) else json.dumps({"cameras": text})).encode())
    return Site.load(tmp_path / "site.yaml")


def test_names_stay_as_typed(tmp_path):
    text = "\ufeffcameras:\r\n  010: {zones: {no: [[0, 0], [1, 0], [1, 1]]}, rules: [{kind: Zone, zone: no}]}\r\n  on:"
    site = read_site(tmp_path, text)
    assert list(site.file.cameras) == ["010", "on"]
    assert [(rule.kind, rule.zone) for rule in site.camera("010").rules] == [("zone", "no")]


@pytest.mark.parametrize(
    ("camera", "cause"),
    [
        ("{zone: {}}", "cameras.yard.zone: unknown key"),
        ("{zones: {a: [[0, 0], [640, 0], [1, 1]]}}", "cameras.yard.zones.a.1.0: .* less than or equal to 1"),
        ("{zones: {a: [[0, 0], [0.5, 0.5], [1, 1]]}}", "enclose nothing"),
        ("{lines: {a: [[0, 0], [0.5, 0.5], [1, 1]]}}", "cameras.yard.lines.a: a line is two different points"),
        ("{rules: [{kind: smoke, zone: gate}]}", "names the zone 'gate'"),
        ("{rules: [{kind: line, line: gate}]}", "names the line 'gate'"),
        ("{rules: [{kind: line}]}", "kind 'line' needs a line"),
        ("{rules: [{kind: zone}]}", "kind 'zone' needs a zone"),
        ("{lines: {a: [[0.5, 0], [0.5, 1]]}, rules: [{kind: line, direction: up}]}", "cross the line 'a' going up"),
        ("{rules: [{kind: crowd}]}", "rules.0.people: Field required"),
        ("{rules: [{kind: smoke, people: 3}]}", "rules.0.people: unknown key"),
        ("{rules: [{kind: smoking}]}", "rules.0: a rule has the kind 'smoking'; choose from"),
        ("{rules: [smoke]}", "rules.0: a rule needs a kind"),
        ("{rules: [{kind: smoke, threshold: 70}]}", "rules.0.threshold: .* less than or equal to 1"),
        ("{rules: [{kind: smoke, severity: dire}]}", "rules.0.severity: .*'low', 'medium' or 'high'"),
        ("{rules: [{kind: smoke, hours: evenings}]}", "rules.0.hours: 'evenings' is not a range"),
        ("{rules: [{kind: smoke, days: t}]}", "rules.0.days: 't' is not a day"),
        ("{rules: [{kind: smoke, dates: 01/02/2027}]}", "rules.0.dates: '01/02/2027' is not a date such as"),
        ("{rules: [{kind: smoke, except_dates: 2027-02-30}]}", "'2027-02-30' is not a date"),
        ("{rules: [{kind: smoke, id: a}, {kind: phone, id: a}]}", "two rules have the id 'a'"),
        ("{rules: [], rules: []}", "line 2: 'rules' is given twice"),
        ("{source: rtsp://me:hunter2@cam.example/live", "line 2"),
        ("{}\ntimezone: Mars/Olympus", "timezone"),
        ("{}\nversion: 2", "newer Sitewatch"),
    ],
)
def test_a_wrong_site_file_names_the_key_and_the_cause(tmp_path, camera, cause):
    with pytest.raises(SettingsError, match=cause) as failure:
        read_site(tmp_path, f"cameras:\n  yard: {camera}")
    assert "hunter2" not in str(failure.value)


def test_a_password_from_the_environment_may_hold_any_character(tmp_path, monkeypatch):
    monkeypatch.setenv("SECRET", "p@ss/w#rd?%41")
    site = read_site(tmp_path, {"yard": {"source": "rtsp://me:${SECRET}@cam.example/live"}})
    assert site.address_of("yard") == "rtsp://me:p%40ss%2Fw%23rd%3F%2541@cam.example/live"


def test_drawings_add_to_the_site_file_and_never_lift_its_masks(tmp_path):
    yard = {"zones": {"door": EVERYWHERE}, "masks": {"street": EVERYWHERE}, "rules": [{"kind": "zone"}]}
    drawings = [
        Drawing(id=1, kind="zone", name="door", points=CORNER, rules=[]),
        Drawing(id=2, kind="zone", name="shed", points=CORNER, rules=[{"kind": "smoke", "cooldown": 60}]),
        Drawing(id=3, kind="mask", name="street", points=CORNER, rules=[]),
        Drawing(id=4, kind="line", name="gate", points=CORNER[:2], rules=[{"kind": "line"}]),
    ]
    camera = read_site(tmp_path, {"yard": yard}).camera("yard", drawings, live=True)
    assert list(map(str, camera.rules)) == [
        *("zone in door", "smoke in shed, cooldown 60 s", "line gate"),
        *("camera offline", "camera dark", "camera frozen"),
    ]
    assert (len(camera.zones["door"]), sorted(map(len, camera.masks.values()))) == (3, [3, 4])


def test_drawing_a_zone_does_not_confine_a_loiter_rule_to_it(tmp_path):
    site = read_site(tmp_path, {"yard": {"rules": [{"kind": "loiter"}]}})
    camera = site.camera("yard", [Drawing(id=1, kind="zone", name="shed", points=CORNER, rules=[{"kind": "zone"}])])
    assert list(map(str, camera.rules)) == ["loiter", "zone in shed"]


def test_a_rules_id_outlives_edits_and_other_rules_coming_and_going(tmp_path):
    def ids(*rules):
        site = read_site(tmp_path, {"yard": {"zones": {"a": CORNER, "b": CORNER}, "rules": rules}})
        return [rule.id for rule in site.camera("yard").rules]

    assert ids({"kind": "smoke", "zone": "a"}, {"kind": "loiter", "id": "night"}) == ["smoke:a", "night:a", "night:b"]
    assert ids({"kind": "phone"}, {"kind": "Smoke", "zone": "a", "cooldown": 9, "days": "sun"}) == ["phone", "smoke:a"]
