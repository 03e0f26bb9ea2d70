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
    seconds: Annotated[float, typer.Option(min=1, help="The length of each trial.")] = 20,
    people: options.People = None,
    behaviours: options.Behaviours = None,
    device: options.Device = "cpu",
) -> None:
    """Measure how many cameras this machine holds. Run it while the machine is idle."""
    from sitewatch.inference.pool import ModelChoice
    from sitewatch.service.capacity import Load, measure
    from sitewatch.system.machine import usable_cores
    from sitewatch.video.source import find_sources

    def tell(load: Load) -> None:
        shares = f"{load.analysed:.0%} of the frames analysed, {load.timely:.0%} of those within a second"
        say(f"{load.cameras} at once: {'held' if load.held else 'too many'}; {shares}; {load.cores:.2f} cores")

    source = find_sources(video or assets.DEMO_CLIP)[0]
    say(f"Running the service on {usable_cores()} cores, with copies of {source.name} as its cameras")
    loads = measure(source, ModelChoice(people, behaviours, backend=options.backend_on(device)), fps, seconds, tell)
    one = loads[0]
    stages = sorted(one.stages.items(), key=lambda stage: -stage[1])
    stages += [("decoding and the rest", max(one.cores - sum(one.stages.values()), 0)), ("all", one.cores)]
    table(("one camera", "% of a core"), [(stage, 100 * cores) for stage, cores in stages])
    held = max((load.cameras for load in loads if load.held), default=0)
    say(f"Cameras like this one that the machine holds, at {fps:g} analysed frames a second: {held}")
    say(f"With the people detector never skipped: {min(held, int(0.9 * usable_cores() / one.cores))}")
    most = max(loads, key=lambda load: load.cameras)
    say(f"A camera takes {most.worker_memory / 1e6:.0f} MB, so the memory would hold {most.cameras_in_memory}")
