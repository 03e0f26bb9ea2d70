"""False alerts on everyday footage, episodes caught on the behaviour clips, and many callers at once."""

from statistics import median

from harness import DATA, EXTRA, json_lines, scratch, sitewatch, watched
from versions import FILTERS, folder_in, version_of

from sitewatch.cli.terminal import table

CALLERS = "crop=400:480,split=6,xstack=inputs=6:grid=3x2"

false_events = []
episodes = []
hours = 0.0
for version in FILTERS:
    for run in watched(folder_in(version, "everyday")):
        hours += run.facts.seconds / 3600
        false_events += [[version, run.folder.name, each.kind, each.raised, each.score] for each in run.events]
    for run in watched(folder_in(version, "clips")):
        true_kind = run.folder.name.partition("-")[0]
        wrong = [each.kind for each in run.events if each.kind != true_kind]
        raised = min((each.raised for each in run.events if each.kind == true_kind), default=None)
        episodes.append([version, run.folder.name, raised, ", ".join(wrong)])

with scratch() as out:
    sitewatch(
        "watch", version_of(DATA / "clips/phone-seated.mp4", "callers", CALLERS), "--out", out, "--no-render", *EXTRA
    )
    calls = [each for each in json_lines(out / "phone-seated/events.jsonl") if each["kind"] == "phone"]

table(("false event", "clip", "kind", "at s", "score"), false_events)
table(("version", "clip", "raised at s", "other kinds"), episodes)
delays = [raised for _, _, raised, _ in episodes if raised is not None]
table(
    ("figure", "value"),
    [
        (f"false events in {60 * hours:.0f} minutes", len(false_events)),
        (f"episodes caught of {sum(not clip.startswith('normal') for _, clip, _, _ in episodes)}", len(delays)),
        ("clips with an event of another kind", sum(bool(wrong) for *_, wrong in episodes)),
        ("median seconds from a clip's start to its alert", median(delays)),
        ("of six callers, flagged within 15 s", len({each["track_id"] for each in calls if each["raised"] <= 15})),
    ],
)
