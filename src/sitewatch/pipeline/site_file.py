"""A site file in use: its paths and secrets resolved, and which of its cameras a source belongs to."""

import os
import re
from collections.abc import Collection
from pathlib import Path
from urllib.parse import quote, unquote

from sitewatch.core.errors import SettingsError
from sitewatch.core.settings import read_settings
from sitewatch.motion.model import MotionModel
from sitewatch.pipeline.site import ModelPaths, Site
from sitewatch.rules.camera import Camera
from sitewatch.video.source import Source


class SiteFile:
    def __init__(self, path: Path, chosen: str | None = None) -> None:
        """With a `chosen` camera, every source belongs to that one."""
        self.path, self.site = path, read_settings(Site, path)
        self.models = ModelPaths(**{name: given and path.parent / given for name, given in self.site.models})
        self.cameras = {
            name: camera.model_copy(update={"motion": camera.motion and path.parent / camera.motion})
            for name, camera in self.site.cameras.items()
        }
        if chosen is not None:
            if chosen not in self.cameras:
                raise SettingsError(f"{path}: no camera is called {chosen}; it has {', '.join(self.cameras)}")
            self.cameras = {chosen: self.cameras[chosen]}

    @property
    def database(self) -> str | None:
        return self.site.database and self.expanded("database", self.site.database)

    def check(self, behaviours: Collection[str]) -> None:
        """Refuse, before any work, a rule that these behaviours cannot serve or a motion file that cannot be read."""
        for name, camera in self.cameras.items():
            try:
                camera.rules_in_force(behaviours)
                if camera.motion:
                    MotionModel.read(camera.motion)
            except SettingsError as error:
                raise self.fault(f"cameras.{name}", error) from None

    def fault(self, key: str, cause: object) -> SettingsError:
        return SettingsError(f"{self.path}: {key}: {cause}")

    def camera_of(self, source: Source) -> Camera:
        """The only one, or the one named as the file or its folder is, or the one with this source."""
        if len(self.cameras) == 1:
            return next(iter(self.cameras.values()))
        for camera in self.cameras.values():
            if camera.source and source.address in (camera.source, str((self.path.parent / camera.source).absolute())):
                return camera
        for name in (source.name, Path(source.shown).parent.name):
            if name in self.cameras:
                return self.cameras[name]
        raise SettingsError(
            f"{self.path}: which camera is {source.shown}? Choose from {', '.join(self.cameras)} with --camera"
        )

    def address_of(self, name: str) -> str:
        """A camera's own source, with a path counted from the site file."""
        key = f"cameras.{name}.source"
        if not (source := self.cameras[name].source):
            raise self.fault(key, "it is missing, and no video was named")
        address = self.expanded(key, source)
        is_path = not re.match(r"[a-zA-Z][\w+.-]+:/|[^/]+:.*@|\d+$", address)
        return str(self.path.parent / address) if is_path else address

    def expanded(self, key: str, text: str) -> str:
        """With each `${NAME}` taken from the environment, and percent-encoded where it is a URL's user or password."""

        def value(match: re.Match[str]) -> str:
            if match[1] not in os.environ:
                raise self.fault(key, f"the environment variable {match[1]} is not set")
            is_login = re.search(r"://[^/@]*$", text[: match.start()]) and re.match(r"[^/]*@", text[match.end() :])
            return quote(unquote(os.environ[match[1]]), safe=":") if is_login else os.environ[match[1]]

        return re.sub(r"\$\{(\w+)\}", value, text)
