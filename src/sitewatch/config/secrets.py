"""Fills in the `${NAME}` references of a site file from the environment."""

import os
import re
from urllib.parse import quote

from sitewatch.core.errors import SettingsError


def with_secrets(text: str, origin: str) -> str:
    """A value that stands as a URL's user or password is percent-encoded. `origin` names the key in an error."""

    def value(match: re.Match[str]) -> str:
        if match[1] not in os.environ:
            raise SettingsError(f"{origin}: the environment variable {match[1]} is not set")
        is_login = re.search(r"://[^/@]*$", text[: match.start()]) and re.match(r"[^/]*@", text[match.end() :])
        return quote(os.environ[match[1]], safe=":") if is_login else os.environ[match[1]]

    return re.sub(r"\$\{(\w+)\}", value, text)
