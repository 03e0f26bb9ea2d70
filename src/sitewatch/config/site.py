"""A site's settings as one validated value, which `watch`, `serve` and the Python API all start from."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from sitewatch import assets
from sitewatch.config.camera import CameraConfig, CameraEntry, DrawnShape, configure_camera
from sitewatch.config.phrases import check_phrase_names, with_sentence_vectors
from sitewatch.config.secrets import with_secrets
from sitewatch.config.site_file import ModelPaths, Receiver, SiteFile, SiteHeader
from sitewatch.core.errors import InputError, SettingsError
from sitewatch.core.settings import validated
from sitewatch.events import service_kinds
from sitewatch.events.kind import Kinds
from sitewatch.events.kinds import kinds_for
from sitewatch.events.kinds.phrase import Phrase
from sitewatch.events.rule import Rule
from sitewatch.files.yaml_files import read_yaml
from sitewatch.inference.behaviours import behaviour_card
from sitewatch.inference.model_file import ModelFile
from sitewatch.motion.model import MotionModel
from sitewatch.video.source import Source, find_sources


@dataclass(frozen=True)
class Site:
    path: Path
    file: SiteFile
    models: ModelPaths
    """The models in force, with paths that hold from the working folder."""
    kinds: Kinds
    store_folder: Path | None = None
    """That of the service, in which the vectors of its phrases are kept."""
    added_cameras: frozenset[str] = frozenset()
    added_receivers: frozenset[str] = frozenset()
    """Those that were added on the page. Their addresses are taken as typed, with no `${NAME}` filled in."""

    @classmethod
    def load(
        cls,
        path: Path | None,
        camera: str | None = None,
        behaviours: Path | None = None,
        store_folder: Path | None = None,
    ) -> "Site":
        """Reads a site file. With none, the site is one camera with the default rules.

        Naming a `camera` leaves out the others, and `behaviours` replaces the file's model.
        """
        values = read_yaml(path) if path else {"cameras": {"camera": {}}}
        path = path or Path("site")
        named = validated(SiteHeader, values, path).models
        models = ModelPaths(
            people=named.people and path.parent / named.people,
            behaviours=behaviours or (named.behaviours and path.parent / named.behaviours),
        )
        if camera is not None and isinstance(cameras := values.get("cameras"), dict):
            if camera not in cameras:
                raise SettingsError(f"{path}: no camera is called {camera}; it has {', '.join(cameras)}")
            values["cameras"] = {camera: cameras[camera]}
        kinds = kinds_for(behaviour_card(ModelFile(models.behaviours or assets.BEHAVIOURS))[1])
        site = cls(path, validated(SiteFile, values, path, {"kinds": kinds}), models, kinds, store_folder)
        for camera_id in site.file.cameras:
            with site._blaming(camera_id):
                site._with_rules(camera_id, (), live=False)
        return site

    @property
    def is_demo(self) -> bool:
        return self.path == assets.DEMO_SITE

    def with_additions(self, cameras: Mapping[str, Any], receivers: Mapping[str, Any]) -> "Site":
        """Adds the page's cameras and receivers, by name. Those of the file win, and the demo gives way."""
        file = self.file
        if self.is_demo and cameras:
            file = SiteFile()
        entries = {
            name: validated(CameraEntry, values, name, {"kinds": self.kinds})
            for name, values in cameras.items()
            if name not in file.cameras
        }
        added = [
            validated(Receiver, values | {"name": name}, name)
            for name, values in receivers.items()
            if name not in self.receivers()
        ]
        file = file.model_copy(update={"cameras": file.cameras | entries, "notify": (*file.notify, *added)})
        names = frozenset(each.queue for each in added)
        return replace(self, file=file, added_cameras=frozenset(entries), added_receivers=names)

    def camera(
        self, camera_id: str, drawings: Sequence[DrawnShape] = (), live: bool = False, motion: Path | None = None
    ) -> CameraConfig:
        """Gives a camera's settings in force. `motion` replaces the motion file that the site file names."""
        with self._blaming(camera_id):
            return self.configured(camera_id, drawings, live, motion)

    def configured(
        self, camera_id: str, drawings: Sequence[DrawnShape], live: bool, motion: Path | None = None
    ) -> CameraConfig:
        """Is as `camera`, but raises `ValueError`, which does not blame the site file."""
        return with_sentence_vectors(self._with_rules(camera_id, drawings, live, motion), self.store_folder)

    def _with_rules(
        self, camera_id: str, drawings: Sequence[DrawnShape], live: bool, motion: Path | None = None
    ) -> CameraConfig:
        entry = self.file.cameras[camera_id]
        entry = entry.model_copy(update={"motion": motion or (entry.motion and self.path.parent / entry.motion)})
        from_file = camera_id not in self.added_cameras
        camera = configure_camera(camera_id, entry, self.kinds, self.file.timezone, drawings, live, from_file)
        check_phrase_names(camera, self.kinds)
        return camera

    @contextmanager
    def _blaming(self, camera_id: str) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            raise self.error(f"cameras.{camera_id}", error) from None

    def event_kinds(self, rules: Iterable[Rule] = ()) -> list[str]:
        """Names all the kinds that an event can have: with those of the site file's phrases, and of these rules."""
        written = (rule for entry in self.file.cameras.values() for rule in entry.rules)
        plain = (name for name, kind in self.kinds.items() if kind is not Phrase)
        return list(dict.fromkeys([*plain, *(rule.event_kind for rule in (*written, *rules)), *service_kinds.TITLES]))

    def title_of(self, camera_id: str) -> str:
        """A camera that the file does not have, or gives no title, goes by its id."""
        entry = self.file.cameras.get(camera_id)
        return (entry and entry.title) or camera_id

    def check_motion_files(self) -> None:
        """Refuses, before any work, a motion file that cannot be read."""
        for camera_id in self.file.cameras:
            try:
                if path := self.camera(camera_id).motion:
                    MotionModel.read(path)
            except SettingsError as error:
                raise self.error(f"cameras.{camera_id}", error) from None

    def camera_id_of(self, source: Source) -> str:
        """Picks the only camera, or the one with this source, or the one named as the file or its folder is."""
        cameras = self.file.cameras
        if not cameras:
            raise self.error("cameras", "there are none")
        if len(cameras) == 1:
            return next(iter(cameras))
        for camera_id, entry in cameras.items():
            if entry.source and source.address in (entry.source, str((self.path.parent / entry.source).absolute())):
                return camera_id
        for name in (source.name, source.camera, Path(source.shown).parent.name):
            if name in cameras:
                return name
        raise SettingsError(
            f"{self.path}: which camera is {source.shown}? Choose from {', '.join(cameras)} with --camera"
        )

    def address_of(self, camera_id: str, which: str = "source") -> str:
        """Gives a camera's `source` or `detect_source` with its secrets, and with a path counted from the site file."""
        key = f"cameras.{camera_id}.{which}"
        if not (source := getattr(self.file.cameras[camera_id], which)):
            raise self.error(key, "it is missing, and no video was named")
        address = source if camera_id in self.added_cameras else with_secrets(source, f"{self.path}: {key}")
        is_path = not re.match(r"[a-zA-Z][\w+.-]+:/|[^/]+:.*@|\d+$", address)
        return str(self.path.parent / address) if is_path else address

    def live_sources(self, which: str = "source") -> dict[str, Source]:
        """Gives the `source` or `detect_source` of each camera that has one, for `serve`."""
        sources = {}
        for camera_id in (name for name, entry in self.file.cameras.items() if getattr(entry, which)):
            key = f"cameras.{camera_id}.{which}"
            if not self.file.cameras[camera_id].source:
                raise self.error(key, "it needs a source beside it")
            try:
                sources[camera_id], *others = find_sources(self.address_of(camera_id, which))
            except InputError as error:
                raise self.error(key, error) from None
            if others or sources[camera_id].kind == "pictures":
                raise self.error(key, "name one stream, webcam or video file")
        return sources

    def receivers(self) -> dict[str, Receiver]:
        """Gives the receivers by name, in the file's order and with their secrets."""
        receivers: dict[str, Receiver] = {}
        for index, receiver in enumerate(self.file.notify):
            key = f"notify.{index}"
            name = receiver.name or f"receiver-{index + 1}"
            if name in self.added_receivers:
                receivers[name] = receiver
                continue
            self._require_known(key, "kind", receiver.kinds, self.event_kinds())
            self._require_known(key, "camera", receiver.cameras, self.file.cameras)
            if name in receivers:
                raise self.error(key, f"another receiver is also called {name}")
            # Its queue is named before secrets are filled in, so it outlives a new password and tells nothing of one.
            url = with_secrets(receiver.url, f"{self.path}: {key}")
            receivers[name] = receiver.model_copy(update={"url": url, "name": receiver.queue})
        return receivers

    def error(self, key: str, cause: object) -> SettingsError:
        return SettingsError(f"{self.path}: {key}: {cause}")

    def _require_known(self, key: str, what: str, given: Collection[str], known: Collection[str]) -> None:
        if unknown := [name for name in given if name not in known]:
            raise self.error(key, f"there is no {what} called {unknown[0]}; choose from {', '.join(known)}")


def site_header(path: Path) -> SiteHeader:
    """Reads only so much of a site file that commands on the store need none of its models."""
    return validated(SiteHeader, read_yaml(path), path)


def database_url(path: Path) -> str | None:
    database = site_header(path).database
    return database and with_secrets(database, f"{path}: database")
