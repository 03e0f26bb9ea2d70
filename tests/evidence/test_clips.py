"""A camera's own packets, from the decoder through shared segments to a clip, and their retention."""

import json
import os
import random
from contextlib import closing
from dataclasses import replace
from datetime import timedelta

import av
import cv2
import numpy as np
import pytest
from footage import demo_frames, played
from records import NOON, add_event

from sitewatch.config.site_file import Retention
from sitewatch.core.footage import PeopleAt
from sitewatch.evidence import journal, recordings
from sitewatch.evidence.clips import Stretch, clear_cache, clip_of
from sitewatch.evidence.spool import migrate_spools
from sitewatch.evidence.video_buffer import VideoBuffer
from sitewatch.service.housekeeping import SHORT_RECORDINGS, Housekeeping, Policy
from sitewatch.store import cameras, events, segments
from sitewatch.store.schema import now
from sitewatch.video.decoding import Decoder
from sitewatch.video.source import find_sources
from sitewatch.video.writer import Encoder

WITH_B_FRAMES = {"x264-params": "bframes=3:b-adapt=0:keyint=20:scenecut=0"}
HEVC = {"x265-params": "log-level=none:keyint=20:scenecut=0:open-gop=0", "preset": "ultrafast"}


@pytest.fixture(scope="module")
def pictures():
    return [cv2.resize(image, (192, 144)) for image in demo_frames(60)]


def filmed(path, pictures, codec="libx264", options=None):
    with av.open(path, "w") as video:
        stream = video.add_stream(codec, 10, options or WITH_B_FRAMES, width=192, height=144)
        for image in [*pictures, None]:
            video.mux(stream.encode(None if image is None else av.VideoFrame.from_ndarray(image, format="rgb24")))
    return path


def shown(path):
    with av.open(path) as video:
        return video.streams.video[0].codec_context.name, [each.to_ndarray(format="rgb24") for each in video.decode()]


def packets_of(path, start=NOON):
    with closing(Decoder(find_sources(path)[0], keeps_packets=True)) as decoder:
        return [
            replace(each, time=start.timestamp() + frame.time) for frame in decoder.frames() for each in frame.packets
        ]


def stored(store, entries, camera="yard"):
    cameras.known(store, adding=[camera])
    buffer = VideoBuffer(store, camera)
    buffer.add(entries, needed_from=0)
    return buffer.keep(0, np.inf)


def at(seconds):
    return NOON + timedelta(seconds=seconds)


@pytest.mark.parametrize("container", ["mp4", "ts"])
def test_a_clip_has_the_cameras_own_pictures_exactly_and_on_time(store, tmp_path, pictures, container):
    source = filmed(tmp_path / f"camera.{container}", pictures)
    stored(store, packets_of(source))
    stretch = Stretch(store, "yard", at(2.5), at(9))
    assert np.array_equal(shown(stretch.clip())[1], shown(source)[1][20:])
    assert played(stretch.clip()) == pytest.approx(json.loads(stretch.index())["times"], abs=0.002)
    assert np.diff(played(stretch.clip())) == pytest.approx(0.1, abs=0.002)


def test_h265_is_kept_as_it_is_and_played_as_h264_and_a_turned_camera_upright(store, tmp_path, pictures):
    source = filmed(tmp_path / "camera.mp4", pictures, "libx265", HEVC)
    stored(store, [replace(each, format=replace(each.format, rotate=90)) for each in packets_of(source)])
    assert sum(each.video.stat().st_size for each in segments.all_of(store, "yard")) < 1.2 * source.stat().st_size
    codec, images = shown(Stretch(store, "yard", at(0), at(9)).clip())
    assert (codec, len(images)) == ("h264", 60)
    assert np.abs(images[45].astype(int) - np.rot90(pictures[45], -1)).mean() < 8


def test_a_clip_that_changes_from_a_small_stream_to_a_large_one_is_all_at_the_large_size(store, tmp_path, pictures):
    encoder = Encoder((96, 72), 10, keyframe_seconds=2)
    small = [
        replace(encoder.encode(pictures[index], index / 10), time=at(index / 10).timestamp()) for index in range(9)
    ]
    stored(store, small + packets_of(filmed(tmp_path / "camera.mp4", pictures), start=at(1)))
    images = shown(Stretch(store, "yard", at(0), at(9)).clip())[1]
    enlarged = cv2.resize(cv2.resize(pictures[4], (96, 72), interpolation=cv2.INTER_AREA), (192, 144))
    assert (len(images), np.abs(images[4].astype(int) - enlarged).mean() < 10) == (69, True)


def test_boxes_glide_between_analysed_frames(store, tmp_path, pictures):
    packets = packets_of(filmed(tmp_path / "camera.mp4", pictures))
    start = NOON.timestamp()
    seen = [PeopleAt(start + 1, [[7, 0, 0, 0.2, 1]]), PeopleAt(start + 1.4, [[7, 0.4, 0, 0.6, 1], [0, 0.8, 0, 1, 1]])]
    stored(store, [*packets, *seen])
    people = json.loads(Stretch(store, "yard", at(0), at(9)).index())["people"]
    assert (people[11], people[50]) == ([[7, 0.1, 0, 0.3, 1], [0, 0.8, 0, 1, 1]], [])


@pytest.mark.parametrize("codec", ["libx264", "libx265"])
def test_an_undecoded_stream_gives_any_picture_that_is_asked_for(tmp_path, pictures, codec):
    options = HEVC | {"tune": "zerolatency"} if codec == "libx265" else {"bf": "0", "g": "20"}
    source = filmed(tmp_path / "camera.mp4", pictures, codec, options)
    with closing(Decoder(find_sources(source)[0], keeps_packets=True)) as decoder:
        frames = list(decoder.undecoded_frames())
    truth = shown(source)[1]
    assert [frame.time for frame in frames] == pytest.approx(np.arange(60) / 10)
    for index in (33, 37, 5, 0, 59):
        assert np.argmin([np.abs(frames[index].image.astype(int) - each).mean() for each in truth]) == index


def minute_of_video(pictures, start=NOON):
    encoder = Encoder((192, 144), 5, keyframe_seconds=2)
    return [
        replace(encoder.encode(pictures[index % 60], index / 5), time=start.timestamp() + index / 5)
        for index in range(300)
    ]


def test_whatever_a_kill_leaves_of_a_segment_plays(store, pictures):
    stored(store, minute_of_video(pictures)[:45])
    (segment,) = segments.all_of(store, "yard")
    index, video, rng = segment.index.read_bytes(), segment.video.read_bytes(), random.Random(0)
    for _ in range(8):
        segment.index.write_bytes(lines := index[: rng.randrange(200, len(index))])
        segment.video.write_bytes(video[: rng.randrange(len(video) // 2, len(video))])
        stretch = Stretch(store, "yard", at(0), at(60))
        assert 0 < len(played(stretch.clip())) == len(json.loads(stretch.index())["times"]) <= lines.count(b"\n")


def test_only_wanted_stretches_are_stored_and_overlapping_ones_only_once(store, pictures):
    packets, buffer, start = minute_of_video(pictures), VideoBuffer(store, "yard"), NOON.timestamp()
    buffer.add(packets, needed_from=0)
    kept = [buffer.keep(start + since, start + until) for since, until in ((31, 39), (35, 45), (11, 15))]
    assert np.subtract(kept, start) == pytest.approx(np.array([(30, 39), (34, 45), (10, 15)]))
    wanted = [each for each in packets if 10 <= each.time - start < 16 or 30 <= each.time - start < 46]
    assert b"".join(each.video.read_bytes() for each in segments.all_of(store, "yard")) == b"".join(
        each.data for each in wanted
    )


def swept(store, **policy):
    """Gives the second at which each remaining segment starts, after retention."""
    for segment in segments.all_of(store, "yard"):
        os.utime(segment.index, (0, 0))
    (housekeeping := Housekeeping(store, Policy(**policy))).apply_retention()
    return [round(each.start / 1000) % 60 for each in segments.all_of(store, "yard")], housekeeping.problems


def test_a_segment_stays_while_an_event_a_journal_or_a_recording_needs_it(store, pictures):
    start = now().replace(second=0, microsecond=0) - timedelta(hours=2)
    stored(store, minute_of_video(pictures, start))

    def clip(since, until):
        times = {"clip_start": start + timedelta(seconds=since), "clip_end": start + timedelta(seconds=until)}
        return times | {"segmented": True}

    first, second = add_event(store, **clip(2, 12), verdict="dismissed"), add_event(store, **clip(14, 18))
    (held,) = recordings.hold(store, "yard", start + timedelta(seconds=33), start + timedelta(seconds=36), "ann", "")
    journal.spool_folder(store).mkdir()
    journal.write(
        store, "unstored", {"camera": "yard", "start": start, "end": start, "vector": None} | clip(52, 53), []
    )
    rolling = {"yard": timedelta(hours=3)}
    assert swept(store, rolling=rolling) == ([0, 10, 20, 30, 40, 50], [])
    size = sum(each.size_and_last_write()[0] for each in segments.all_of(store, "yard"))
    assert swept(store, rolling=rolling, limits=Retention(gigabytes=(size - 1) / 1e9)) == (
        [0, 10, 30, 40, 50],
        [SHORT_RECORDINGS],
    )
    assert swept(store, rolling={"yard": timedelta(hours=1)})[0] == [0, 10, 30, 50]

    journal.remove(store, "unstored")
    assert swept(store)[0] == [0, 10, 30]
    size = sum(each.size_and_last_write()[0] for each in segments.all_of(store, "yard"))
    assert swept(store, limits=Retention(gigabytes=(size - 1) / 1e9))[0] == [10, 30]
    assert [bool(clip_of(store, events.by_id(store, each.id))) for each in (first, second)] == [False, True]

    made = clip_of(store, second).clip()
    assert swept(store, limits=Retention(days=1e-9))[0] == [30]
    assert (made.exists(), len(played(clip_of(store, held).clip()))) == (False, 21)


def test_a_clip_that_nobody_asks_for_is_deleted(store, pictures):
    stored(store, minute_of_video(pictures)[:10])
    clip = Stretch(store, "yard", at(0), at(9)).clip()
    clear_cache(store)
    assert clip.exists()
    for path in clip.parent.iterdir():
        os.utime(path, (0, 0))
    clear_cache(store)
    assert list(clip.parent.iterdir()) == []


def test_a_spool_that_the_first_version_left_becomes_its_events_clip(store, pictures):
    event, packets = add_event(store), minute_of_video(pictures)[:20]
    (folder := journal.spool_folder(store)).mkdir()
    (folder / f"{event.key}.h264").write_bytes(b"".join(each.data for each in packets))
    lines = "".join(json.dumps([index / 5, each.time, []]) + "\n" for index, each in enumerate(packets))
    (folder / f"{event.key}.jsonl").write_text(lines[:-9])
    migrate_spools(store)
    assert (len(played(clip_of(store, events.by_id(store, event.id)).clip())), list(folder.iterdir())) == (19, [])
