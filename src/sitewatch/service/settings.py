"""A site file as the service needs it, checked before anything starts."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from sitewatch import assets
from sitewatch.core.errors import InputError, SettingsError
from sitewatch.detect.behaviours import behaviour_card
from sitewatch.detect.people import load_people
from sitewatch.detect.runtime import ModelFile
from sitewatch.pipeline.site import Receiver
from sitewatch.pipeline.site_file import SiteFile
from sitewatch.rules.camera import ZONE_KINDS, Camera, Rule
from sitewatch.service.receivers import Sender, sender_for
from sitewatch.store.schema import Drawing
from sitewatch.video.source import Source, find_sources


@dataclass(frozen=True)
class SiteSettings:
    file: SiteFile
    behaviours: tuple[str, ...]
    sources: dict[str, Source]
    """Of the cameras that have one."""
    receivers: dict[str, Receiver]
    senders: dict[str, Sender]

    @classmethod
    def read(cls, path: Path) -> "SiteSettings":
        file = SiteFile(path)
        _, behaviours = behaviour_card(ModelFile(file.models.behaviours or assets.BEHAVIOURS))
        if file.models.people:
            load_people(file.models.people)
        file.check(behaviours)
        sources = {name: _source(file, name) for name, camera in file.cameras.items() if camera.source}
        receivers: dict[str, Receiver] = {}
        senders = {}
        for index, receiver in enumerate(file.site.notify):
            key, name = f"notify.{index}", receiver.name or f"receiver-{index + 1}"
            url = file.expanded(key, receiver.url)
            try:
                _require_known("kind", receiver.kinds, kinds_of(behaviours))
                _require_known("camera", receiver.cameras, file.cameras)
                if name in receivers:
                    raise SettingsError(f"another receiver is also called {name}")
                receivers[name], senders[name] = receiver, sender_for(url)
            except SettingsError as error:
                raise file.fault(key, error) from None
        return cls(file, behaviours, sources, receivers, senders)

    def camera(self, name: str, drawings: Sequence[Drawing]) -> Camera:
        """The file's camera with the page's drawings, and with the rule that reports its own faults.

        A drawn zone may move one of the file's, but a drawn mask only ever adds to the file's.
        """
        camera = self.file.cameras[name]
        zones = {**camera.zones, **{each.name: each.points for each in drawings if each.kind == "zone"}}
        masks = {**camera.masks, **{f"drawn {each.id}": each.points for each in drawings if each.kind == "mask"}}
        rules = camera.rules_in_force(self.behaviours)
        drawn = (Rule(**rule, zone=each.name) for each in drawings for rule in each.rules)
        known = {kind.lower() for kind in kinds_of(self.behaviours)}  # The model may have changed since the drawing.
        rules += [rule for rule in drawn if rule.kind in known]
        if not any(rule.kind == "camera" for rule in rules):
            rules.append(Rule(kind="camera"))
        return Camera.model_validate({**dict(camera), "zones": zones, "masks": masks, "rules": rules})


def kinds_of(behaviours: Sequence[str]) -> list[str]:
    return [*ZONE_KINDS, *behaviours, "motion", "camera", "disk"]


def _require_known(what: str, given: Collection[str], known: Collection[str]) -> None:
    if unknown := [name for name in given if name not in known]:
        raise SettingsError(f"there is no {what} called {unknown[0]}; choose from {', '.join(known)}")


def _source(file: SiteFile, name: str) -> Source:
    key, address = f"cameras.{name}.source", file.address_of(name)
    try:
        source, *others = find_sources(address)
    except InputError as error:
        raise file.fault(key, error) from None
    if others or source.kind == "pictures":
        raise file.fault(key, "name one stream, webcam or video file")
    return source
