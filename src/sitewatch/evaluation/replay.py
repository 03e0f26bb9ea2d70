"""Runs a finished run's rules again on its stored scenes, under other thresholds."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from sitewatch.core.scene import LIFE, PERSON, Scene
from sitewatch.events.engine import RuleEngine
from sitewatch.events.event import Event
from sitewatch.events.rule import Rule
from sitewatch.runs.reading import StoredRun


def replay(run: StoredRun, thresholds: Mapping[str, float], factors: Sequence[float] = (1.0,)) -> list[list[Event]]:
    """Gives the events for each factor, by which every threshold is multiplied.

    `thresholds` are by kind, and take the place of those of the rules and the models, as `threshold` in a rule does.
    """
    rules = [rule for rule in run.rules if run.has_tracks or run.kinds[rule.kind].needs - {LIFE, PERSON}]
    replayable = {rule.event_kind for rule in rules}
    engines = [
        RuleEngine(run.facts.source, run.kinds, [_scaled_rule(rule, thresholds, factor) for rule in rules], run.regions)
        for factor in factors
    ]
    events = [[event for event in run.events if event.kind not in replayable] for _ in factors]
    for scene in run.scenes():
        for engine, factor, ended in zip(engines, factors, events, strict=True):
            ended += engine.update(_scaled_scene(scene, factor))
    return [ended + engine.finish() for engine, ended in zip(engines, events, strict=True)]


def _scaled_rule(rule: Rule, thresholds: Mapping[str, float], factor: float) -> Rule:
    threshold = thresholds.get(rule.event_kind, rule.threshold)
    return rule.model_copy(update={"threshold": threshold and factor * threshold})


def _scaled_scene(scene: Scene, factor: float) -> Scene:
    signals = {name: replace(signal, threshold=factor * signal.threshold) for name, signal in scene.signals.items()}
    return replace(scene, signals=signals)
