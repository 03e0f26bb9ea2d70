"""Makes a camera's rules in users' own words ready to run."""

from pathlib import Path

from sitewatch.config.camera import CameraConfig
from sitewatch.core.scene import LIFE, PERSON
from sitewatch.events import service_kinds
from sitewatch.events.kind import Kinds
from sitewatch.events.kinds.phrase import PhraseRule
from sitewatch.inference.phrases import kept_vectors


def check_phrase_names(camera: CameraConfig, kinds: Kinds) -> None:
    """Raises `ValueError` unless each phrase's name, which is the kind of its events, stands for one thing."""
    taken = {name.lower() for name in (*kinds, *service_kinds.TITLES, LIFE, PERSON)}
    words: dict[str, object] = {}
    for rule in _phrase_rules(camera):
        if rule.name.lower() in taken:
            raise ValueError(f"a phrase cannot be called '{rule.name}', which is taken; choose another name")
        if words.setdefault(rule.name, (rule.text, rule.unlike)) != (rule.text, rule.unlike):
            raise ValueError(f"two phrases with different words are both called '{rule.name}'")


def with_sentence_vectors(camera: CameraConfig, store_folder: Path | None) -> CameraConfig:
    """Gives the camera the vectors of its phrases, so that it can run where there is no text encoder."""
    phrases = [each for rule in _phrase_rules(camera) for each in (rule.text, *rule.unlike)]
    return camera.model_copy(update={"sentence_vectors": kept_vectors(phrases, store_folder)}) if phrases else camera


def _phrase_rules(camera: CameraConfig) -> list[PhraseRule]:
    return [rule for rule in camera.rules if isinstance(rule, PhraseRule)]
