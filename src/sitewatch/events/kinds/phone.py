"""Someone calls or texts."""

from sitewatch.events.kinds.behaviour import Behaviour


class PhoneUse(Behaviour):
    name = "phone"
    title = "Phone use"
    colour = "#2563eb"
    wording = "seems to be using a phone"
