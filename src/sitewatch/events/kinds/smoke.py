"""Someone smokes."""

from sitewatch.events.kinds.behaviour import Behaviour


class Smoking(Behaviour):
    name = "smoke"
    title = "Smoking"
    colour = "#c2410c"
    wording = "seems to be smoking"
