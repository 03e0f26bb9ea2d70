"""`sitewatch bench`"""

from pathlib import Path
from typing import Annotated

import typer

from sitewatch import assets
from sitewatch.cli import options
from sitewatch.cli.terminal import say, table


def bench(
    video: Annotated[
        Path | None, typer.Argument(help="A recording of one of your cameras at a busy time. By default the demo clip.")
    ] = None,
    fps: Annotated[float, typer.Option(min=1, max=30, help="Analysed frames a second, as in the site file.")] = 5,
    seconds: Annotated[float, typer.Option(min=1, help="Use this much of the recording.")] = 20,
    people: options.People = None,
    behaviours: options.Behaviours = None,
    device: options.Device = "cpu",
) -> None:
    """Measure how many cameras this machine holds. Run it while the machine is idle."""
    from sitewatch.inference.pool import ModelChoice
    from sitewatch.service.capacity import measure
    from sitewatch.system.machine import usable_cores
    from sitewatch.video.source import find_sources

    source = find_sources(video or assets.DEMO_CLIP)[0]
    say(f"Playing {source.name} as a camera on each of {usable_cores()} cores")
    cost = measure(source, ModelChoice(people, behaviours, backend=options.backend_on(device)), fps, seconds)
    stages = [*sorted(cost.stages.items(), key=lambda stage: -stage[1]), ("all", cost.cores)]
    table(("one camera", "% of a core"), [(stage, 100 * cores) for stage, cores in stages])
    unshed, shed = (min(cost.cameras(shedding), cost.cameras_in_memory) for shedding in (False, True))
    say(f"Cameras like this one that the machine holds, at {fps:g} analysed frames a second: {max(unshed, shed)}")
    say(f"With the people detector on every frame, not every second one: {unshed}")
    say(f"A camera takes {cost.memory / 1e6:.0f} MB, so the memory would hold {cost.cameras_in_memory}")
