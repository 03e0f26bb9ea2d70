"""Which camera of a site file a source belongs to."""

import os
import re
from pathlib import Path

from sitewatch.core.errors import SettingsError
from sitewatch.core.settings import read_settings
from sitewatch.rules.site import Camera, Site
from sitewatch.video.source import Source


class SiteFile:
    def __init__(self, path: Path, chosen: str | None = None) -> None:
        """With a `chosen` camera, every source belongs to that one."""
        self._path, self.site = path, read_settings(Site, path)
        self.cameras = self.site.cameras
        if chosen is not None:
            if chosen not in self.cameras:
                raise SettingsError(f"{path}: no camera is called {chosen}; it has {', '.join(self.cameras)}")
            self.cameras = {chosen: self.cameras[chosen]}

    def camera_of(self, source: Source) -> Camera:
        """The only one, or the one named as the file or its folder is, or the one with this source."""
        if len(self.cameras) == 1:
            return next(iter(self.cameras.values()))
        for name, camera in self.cameras.items():
            if camera.source and source.address in (camera.source, str((self._path.parent / camera.source).absolute())):
                return self.cameras[name]
        for name in (source.name, Path(source.shown).parent.name):
            if name in self.cameras:
                return self.cameras[name]
        raise SettingsError(
            f"{self._path}: which camera is {source.shown}? Choose from {', '.join(self.cameras)} with --camera"
        )

    def address_of(self, name: str) -> str:
        """A camera's own source, with `${NAME}` taken from the environment and a path counted from the site file."""
        key = f"{self._path}: cameras.{name}.source"
        if not (source := self.cameras[name].source):
            raise SettingsError(f"{key} is missing, and no video was named")
        try:
            address = re.sub(r"\$\{(\w+)\}", lambda match: os.environ[match[1]], source)
        except KeyError as error:
            raise SettingsError(f"{key}: the environment variable {error.args[0]} is not set") from None
        return address if "://" in address or address.isdigit() else str(self._path.parent / address)
