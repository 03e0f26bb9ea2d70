"""The deliveries of all the receivers, which are started and stopped as the settings require."""

from collections.abc import Mapping

from sitewatch.config.site import Site
from sitewatch.core.errors import SettingsError
from sitewatch.service.messages import Alert
from sitewatch.service.notify.delivery import Delivery, Surroundings


class Dispatcher:
    def __init__(self, around: Surroundings) -> None:
        self.deliveries: Mapping[str, Delivery] = {}
        """By the receiver's name. It is replaced whole, so any thread may walk through it."""
        self._around = around
        self._started = False

    @property
    def problems(self) -> list[str]:
        return [
            f"Receiver {name} does not take notifications, so they wait: {each.failure}"
            for name, each in self.deliveries.items()
            if each.failure
        ]

    def update(self, site: Site) -> None:
        """Delivers to exactly this site's receivers. The delivery of one that has not changed goes on."""
        before = self.deliveries
        deliveries = {}
        for index, (name, receiver) in enumerate(site.receivers().items()):
            try:
                unchanged = name in before and before[name].receiver == receiver
                deliveries[name] = before[name] if unchanged else Delivery(name, receiver, self._around)
            except SettingsError as error:
                raise site.error(f"notify.{index}", error) from None
        self.deliveries = deliveries
        for delivery in set(before.values()) - set(deliveries.values()):
            delivery.stop()
        for delivery in set(deliveries.values()) - set(before.values()) if self._started else ():
            delivery.start()

    def start(self) -> None:
        self._started = True
        for delivery in self.deliveries.values():
            delivery.start()

    def stop(self) -> None:
        for delivery in self.deliveries.values():
            delivery.stop()

    def send_unstored(self, alert: Alert) -> None:
        """Tells an alert's receivers directly, since the store has not taken it."""
        for delivery in self.deliveries.values():
            if delivery.receiver.queue in alert.receivers:
                delivery.notifiers[0].send_unstored(alert)
