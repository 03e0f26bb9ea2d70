"""Motion scores and events on UMN and UCSD Ped2, calibrated on each scene's normal footage."""

import itertools

from harness import DATA, EXTRA, evaluate, json_lines, scratch, sitewatch
from versions import FILTERS, folder_in

from sitewatch.cli.terminal import table
from sitewatch.datasets.timelines import read_abnormal_frames

FPS = {"umn-1": 30, "umn-2": 30, "ucsd-ped2": 10}
CHANGED = {"mirrored": "hflip", "night": FILTERS["night"]}
"""No frames are cut from these, since the labels are by frame. They are run only for the default method."""

scenes, clips = [], []
for name, version in [
    *((name, "plain") for name in FPS),
    *itertools.product(() if EXTRA else ("umn-1", "umn-2"), CHANGED),
]:
    fps = FPS[name]
    scene = footage = DATA / "motion" / name
    if version in CHANGED:
        for part in ("normal", "test"):
            footage = folder_in(f"motion-{version}", f"motion/{name}/{part}", CHANGED[version]).parent
        name = f"{name}, {version}"
    with scratch() as out:
        sitewatch("calibrate", footage / "normal", "--out", out / "normal.motion", *EXTRA)
        sitewatch("watch", footage / "test", "--motion", out / "normal.motion", "--out", out, "--no-render")
        regions = ["--regions", scene / "regions.csv"] if (scene / "regions.csv").exists() else []
        scores = evaluate("motion", out, "--truth", scene / "labels.csv", *regions)["motion"]
        scenes.append([name, scores["auc"], scores["equal_error_rate"], scores["flagged"], scores["on_target"]])

        for clip, frames in read_abnormal_frames(scene / "labels.csv").items():
            abnormal = [frame / fps for frame, flag in frames.items() if flag]
            events = json_lines(out / clip.removesuffix(".mp4") / "events.jsonl")
            events = [event for event in events if event["kind"] == "motion"]
            true = [event for event in events if event["start"] <= max(abnormal) and event["end"] >= min(abnormal)]
            starts = ", ".join(f"{event['scope']} {event['start'] - min(abnormal):+.1f} s" for event in true)
            clips.append([name, clip, starts or "missed", len(events) - len(true)])

table(("scene", "AUC", "EER", "abnormal frames flagged", "on a true region %"), scenes)
table(("scene", "clip", "events, from the labelled onset", "false events"), clips)
