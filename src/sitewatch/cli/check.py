"""`sitewatch check`"""

from pathlib import Path
from typing import Annotated

import typer

from sitewatch.cli.terminal import complain, say
from sitewatch.core.errors import SettingsError

MAX_AT_ONCE = 8


def check(
    site: Annotated[Path, typer.Argument(help="The site file.")],
    notify: Annotated[bool, typer.Option("--notify", help="Send each receiver a test alert.")] = False,
) -> None:
    """Validate a site file, and try each camera."""
    from concurrent.futures import ThreadPoolExecutor

    from sitewatch.config.site import Site, database_url
    from sitewatch.inference.people import load_people
    from sitewatch.service.notify.delivery import trial_message, try_sending
    from sitewatch.service.notify.senders import sender_for
    from sitewatch.service.trials import try_camera

    settings = Site.load(site)
    settings.check_motion_files()
    database_url(site)
    if settings.models.people:
        load_people(settings.models.people)
    receivers = settings.receivers()
    for index, receiver in enumerate(receivers.values()):
        try:
            sender_for(receiver.url)
        except SettingsError as error:
            raise settings.error(f"notify.{index}", error) from None
    streams = {
        name + ending: (source, settings.camera(name))
        for which, ending in (("source", ""), ("detect_source", ", small stream"))
        for name, source in settings.live_sources(which).items()
    }
    say(f"{site} is valid")
    for name in (name for name in settings.file.cameras if name not in streams):
        say(f"{name}: it has no source to try")

    failed = False
    with ThreadPoolExecutor(MAX_AT_ONCE) as threads:
        for name, trial in zip(streams, threads.map(lambda each: try_camera(*each), streams.values()), strict=True):
            (complain if trial.fault else say)(f"{name}: {trial}")
            failed |= bool(trial.fault)
    for name, receiver in receivers.items() if notify else ():
        failure = try_sending(receiver, trial_message())
        (complain if failure else say)(f"{name}: {failure or 'it took the test alert'}")
        failed |= bool(failure)
    raise typer.Exit(int(failed))
