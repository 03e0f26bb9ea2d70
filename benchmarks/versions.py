"""Each clip in three versions, since re-encoding alone changes which false events appear. It needs `ffmpeg`."""

import subprocess
from pathlib import Path

from harness import DATA

CACHE = Path(__file__).resolve().parents[1] / "runs/versions"
FILTERS = {
    "plain": "null",
    "mirrored": "hflip,trim=start=0.5,setpts=PTS-STARTPTS",
    "night": "hue=s=0,lutyuv=y=val*0.5+8,noise=c0s=6:c0f=t",
}


def version_of(clip: Path, name: str, video_filter: str | None = None) -> Path:
    """Encodes it once, and keeps it."""
    path = CACHE / name / clip.relative_to(DATA)
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial")
        encoding = ["-c:v", "libx264", "-crf", "24", "-pix_fmt", "yuv420p", "-an", "-f", "mp4"]
        command = ["ffmpeg", "-v", "error", "-y", "-i", clip, "-vf", video_filter or FILTERS[name], *encoding, partial]
        subprocess.run(command, check=True)
        partial.rename(path)
    return path


def folder_in(name: str, folder: str, video_filter: str | None = None) -> Path:
    for clip in sorted((DATA / folder).glob("*.mp4")):
        version_of(clip, name, video_filter)
    return CACHE / name / folder
