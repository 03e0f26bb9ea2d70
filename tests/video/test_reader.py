from contextlib import nullcontext
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from footage import mark_rotation, played, write_video
from PIL import Image
from scenes import camera

from sitewatch.core.errors import InputError
from sitewatch.system.rate_limiter import RateLimiter
from sitewatch.video.masks import masked
from sitewatch.video.reader import Reader
from sitewatch.video.source import find_sources
from sitewatch.video.writer import VideoWriter, cut_clip


@pytest.fixture(scope="module")
def small(street):
    return [cv2.resize(image, (160, 120), interpolation=cv2.INTER_AREA) for image in street]


def read(path, into=None, **options):
    frames = [] if into is None else into
    (source,) = find_sources(path, **options)
    with Reader(source) as reader:
        for frame in reader:
            frames.append(frame)
    return frames


def difference(a, b):
    return np.abs(a.astype(int) - b).mean()


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_phone_clip_comes_upright(tmp_path, small, degrees):
    path = write_video(tmp_path / "phone.mp4", [np.rot90(image, degrees // 90) for image in small])
    mark_rotation(path, degrees)
    first = read(path)[0]
    assert first.size == (160, 120)
    assert difference(first.image, small[0]) < 6


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_times_come_from_the_stream_and_start_at_zero(tmp_path, small, name):
    times = [0, 0.04, 0.08, 0.5, 0.54, 2.0, 2.1]
    frames = read(write_video(tmp_path / name, small[:7], times=[7 + time for time in times]))
    assert [frame.time for frame in frames] == pytest.approx(times, abs=0.002)


@pytest.mark.parametrize(("name", "kept"), [("a.mp4", 1), ("a.mkv", 1), ("cut.mp4", 0.8)])
@pytest.mark.parametrize("steps", [[1 / 30], [0.04, 0.02, 0.03, 0.3, 0.2, 0.01]])
def test_frames_between_the_analysed_ones_may_go_undecoded_and_nothing_else_changes(tmp_path, small, name, kept, steps):
    with av.open(path := tmp_path / name, "w", options={"movflags": "faststart"} if kept < 1 else {}) as video:
        stream = video.add_stream("libx264", 30, {"bf": "3", "b_strategy": "0", "g": "25"}, width=160, height=120)
        stream.codec_context.time_base = Fraction(1, 3000)
        for image, time in zip(small * 4, np.cumsum(np.resize(steps, 80)), strict=True):
            frame = av.VideoFrame.from_ndarray(image, format="rgb24")
            frame.pts, frame.time_base = round(3000 * time), Fraction(1, 3000)
            video.mux(stream.encode(frame))
        video.mux(stream.encode(None))
    path.write_bytes(path.read_bytes()[: round(kept * path.stat().st_size)])

    every, some = [], []
    for frames, interval in ((every, None), (some, 0.1)):
        ending = pytest.raises(InputError, match="cut off") if kept < 1 else nullcontext()
        with Reader(*find_sources(path), interval=interval) as reader, ending:
            frames.extend(reader)
    rate = RateLimiter(0.1)
    assert len(some) == len(every) > 1.1 * sum(frame.has_picture for frame in some)
    for ours, whole in zip(some, every, strict=True):
        assert (ours.index, ours.time, ours.size) == (whole.index, whole.time, whole.size)
        assert not (rate.due(whole.time) or ours.has_picture) or (ours.image == whole.image).all()


def test_raw_h264_runs_at_its_own_rate(tmp_path, small):
    frames = read(write_video(tmp_path / "raw.h264", small, fps=5))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(20) / 5)


@pytest.mark.parametrize(
    ("name", "codec", "pixels", "size"),
    [
        ("odd.mp4", "libx264", "yuv444p", (161, 121)),
        ("grey.mkv", "ffv1", "gray", (160, 120)),
        ("ten-bit.mp4", "libx265", "yuv420p10le", (160, 120)),
        ("motion-jpeg.avi", "mjpeg", "yuvj420p", (160, 120)),
        ("portrait.MOV", "libx264", "yuv420p", (120, 200)),
        ("a.ts", "mpeg2video", "yuv420p", (160, 120)),
        ("a.webm", "libvpx-vp9", "yuv420p", (160, 120)),
        ("a.gif", "gif", "rgb8", (160, 120)),
    ],
)
def test_formats_decode_and_can_be_written_for_a_browser(tmp_path, small, name, codec, pixels, size):
    images = [cv2.resize(image, size) for image in small[:6]]
    frames = read(write_video(tmp_path / name, images, fps=25, codec=codec, pixels=pixels))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(6) / 25)
    assert difference(frames[-1].image, images[-1]) < 25

    writer = VideoWriter(tmp_path / "out.mp4", size)
    for frame in frames:
        writer.write(frame.image, frame.time)
    writer.close()
    assert played(tmp_path / "out.mp4") == pytest.approx(np.arange(6) / 25)


def test_joined_recordings_go_on_through_a_new_size_and_a_restarted_clock(tmp_path, small):
    large = [cv2.resize(image, (320, 240)) for image in small]
    parts = [write_video(tmp_path / "part.ts", images).read_bytes() for images in (small, large)]
    (tmp_path / "joined.ts").write_bytes(b"".join(parts))
    frames = read(tmp_path / "joined.ts")
    assert [frame.size for frame in frames] == [(160, 120)] * 20 + [(320, 240)] * 20
    assert [frame.time for frame in frames] == pytest.approx(np.arange(40) / 10)
    assert frames[-1].image.shape == (240, 320, 3)


@pytest.mark.parametrize(
    ("name", "how"),
    [
        ("a.mp4", {"options": {"movflags": "faststart"}}),
        ("a.mkv", {}),
        ("a.avi", {"codec": "mjpeg", "pixels": "yuvj420p"}),
    ],
)
def test_a_cut_off_file_gives_its_frames_and_then_names_the_time(tmp_path, small, name, how):
    path = write_video(tmp_path / name, small * 3, **how)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10])
    frames = []
    with pytest.raises(InputError, match=r"cut off at 0:0[234]\.\d of 0:06\.0"):
        read(path, frames)
    assert 20 < len(frames) < 45


def write_sound(container, seconds):
    stream = container.add_stream("aac", rate=8000, layout="mono")
    frame = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * seconds), np.float32), format="fltp", layout="mono")
    frame.sample_rate, frame.pts = 8000, 0
    return lambda: container.mux([*stream.encode(frame), *stream.encode(None)])


def test_sound_that_outlasts_the_picture_is_not_damage(tmp_path, small):
    with av.open(tmp_path / "a.mkv", "w") as container:
        stream, mux_sound = container.add_stream("libx264", 10, width=160, height=120), write_sound(container, 5)
        for image in [*small, None]:
            container.mux(stream.encode(None if image is None else av.VideoFrame.from_ndarray(image, format="rgb24")))
        mux_sound()
    assert len(read(tmp_path / "a.mkv")) == 20


def test_each_unreadable_file_names_its_cause(tmp_path, small):
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "text.mp4").write_text("minutes of the meeting\n" * 50)
    (tmp_path / "notes.txt").write_text("minutes of the meeting\n" * 50)
    unfinished = write_video(tmp_path / "unfinished.mp4", small)
    unfinished.write_bytes(unfinished.read_bytes()[:5000])
    with av.open(tmp_path / "sound.mp4", "w") as container:
        write_sound(container, 1)()
    causes = {
        "empty.mp4": "is empty",
        "text.mp4": "not a video",
        "notes.txt": "no video",
        "unfinished.mp4": "no index",
        "sound.mp4": "sound but no video",
        "absent.mp4": "no such file",
    }
    for name, cause in causes.items():
        with pytest.raises(InputError, match=f"{name}: .*{cause}"):
            read(tmp_path / name)


@pytest.mark.parametrize("given", ["", "frame%d.png"])
def test_pictures_are_a_sequence_in_number_order(tmp_path, given):
    for number in (10, 2, 1):
        Image.new("RGB", (32, 32), (number,) * 3).save(tmp_path / f"frame{number}.png")
    frames = read(tmp_path / given, fps=2)
    assert [(frame.time, frame.image[0, 0, 0]) for frame in frames] == [(0, 1), (0.5, 2), (1, 10)]


def test_a_clip_covers_the_stretch_asked_for(tmp_path, small):
    writer = VideoWriter(tmp_path / "all.mp4", (160, 120))
    for index, image in enumerate(small * 4):
        writer.write(image, index / 10)
    writer.close()
    cut_clip(tmp_path / "all.mp4", tmp_path / "clip.mp4", 2.5, 5.0)
    assert played(tmp_path / "clip.mp4") == pytest.approx(np.arange(31) / 10)


@pytest.mark.parametrize(
    ("pixels", "turn"), [("yuv420p", 0), ("yuv420p", 90), ("yuvj420p", 180), ("yuv444p", 0), ("yuv420p10le", 270)]
)
def test_the_quick_grey_picture_is_that_of_the_colours_masks_included(tmp_path, small, pixels, turn):
    mark_rotation(path := write_video(tmp_path / "a.mp4", [small[0][:, :150]], pixels=pixels), turn)
    frame = masked(read(path)[0], [[(0, 0), (0.5, 0), (0.5, 0.5), (0, 0.5)]])
    size = frame.size[0] // 2, frame.size[1] // 2
    quick, slow = frame.grey(size), cv2.cvtColor(cv2.resize(frame.image, size), cv2.COLOR_RGB2GRAY)
    assert np.quantile(cv2.absdiff(quick, slow), 0.95) <= 3
    assert quick[: size[1] // 2, : size[0] // 2].max() == 0


@pytest.mark.parametrize(
    ("pixels", "turn", "size"), [("yuv420p", 0, (75, 61)), ("yuv420p", 90, (80, 100)), ("yuvj444p", 180, (100, 80))]
)
def test_the_quick_small_picture_is_the_whole_one_shrunk_masks_included(tmp_path, small, pixels, turn, size):
    image = cv2.GaussianBlur(small[0][:, :150] * np.array([1, 0.5, 0.2]), (0, 0), 2).astype(np.uint8)
    mark_rotation(path := write_video(tmp_path / "a.mp4", [image], pixels=pixels), turn)
    (frame,) = read(path)
    for seen in (frame, camera(rotate=180).as_seen(frame), masked(frame, [[(0, 0), (0.5, 0), (0.5, 0.5), (0, 0.5)]])):
        assert difference(seen.shrunk(size), cv2.resize(seen.image, size)) < 2


def test_a_raw_stream_is_timed_by_the_given_rate_or_else_says_what_it_guessed(tmp_path, street):
    path = write_video(
        tmp_path / "raw.mjpeg", [image[::8, ::8] for image in street[:6]], codec="mjpeg", pixels="yuvj420p"
    )
    with Reader(*find_sources(path, fps=2)) as reader:
        assert [(frame.time, frame.notes) for frame in reader] == [(index / 2, ()) for index in range(6)]
    assert "taken at 25 frames a second; see --fps" in read(path)[0].notes[0]


def test_pixels_that_are_not_square_are_made_so(tmp_path):
    with av.open(tmp_path / "half.mp4", "w") as video:
        stream = video.add_stream("libx264", width=48, height=64)
        stream.codec_context.sample_aspect_ratio = Fraction(2)
        video.mux(stream.encode(av.VideoFrame(48, 64, "yuv420p")) + stream.encode(None))
    (frame,) = read(tmp_path / "half.mp4")
    assert (frame.size, frame.image.shape) == ((96, 64), (64, 96, 3))


def test_a_camera_can_be_stretched_and_turned_and_its_masks_are_those_of_the_result(tmp_path):
    image = np.full((64, 48, 3), 100, np.uint8)
    image[:32, :24] = 255
    settings = camera(aspect="3:2", rotate=90, masks={"low": [[0, 0.5], [1, 0.5], [1, 1], [0, 1]]})
    frame = settings.as_seen(read(write_video(tmp_path / "a.mp4", [image]))[0])
    assert frame.size == (64, 96)
    for quarters in (frame.image[24::48, 16::32, 0], frame.grey((8, 12))[3::6, 2::4]):
        assert quarters == pytest.approx(np.array([[100, 255], [0, 0]]), abs=6)
