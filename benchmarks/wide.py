"""Times every command, Python call, page and API call on one input and on another of ten times the size.

Times are processor time, so the machine need not be quiet. A ratio of 10 is growth in step with the input.
"""

import argparse

import wide_commands
import wide_pages

from sitewatch.cli.terminal import say

if __name__ == "__main__":
    parts = [*wide_commands.PARTS, *wide_pages.PARTS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"Any of {', '.join(parts)}. By default all.")
    parser.add_argument("--scale", type=float, default=1, help="Multiplies the size of both inputs.")
    parser.add_argument("--only", default="", metavar="PATTERN", help="Times only the cases that match this.")
    given = parser.parse_args()
    if unknown := set(given.parts) - set(parts):
        parser.error(f"there is no part called {min(unknown)}")
    for part in given.parts or parts:
        (wide_commands if part in wide_commands.PARTS else wide_pages).measure(part, given.scale, given.only)
    for name, reason in wide_commands.LEFT_OUT.items():
        say(f"Left out: {name}, since {reason}")
    for name in wide_commands.without_a_case():
        say(f"NO CASE: {name}")
