"""Someone drinks."""

from sitewatch.events.kinds.behaviour import Behaviour


class Drinking(Behaviour):
    name = "drink"
    title = "Drinking"
    colour = "#0f766e"
    wording = "seems to be drinking"
