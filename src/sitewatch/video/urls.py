"""Shows a camera's URL without its secrets, and yet tells it from that of the next channel."""

import hashlib
import re

from sitewatch.core.errors import InputError

SCHEME = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]+:[/\\]+")
MAX_NAME_WITH_DIGITS = 20
"""A longer part of a path that has digits in it is taken for a token."""
_CHANNEL = re.compile(r"[?&;_](channel|chn|ch|camera|stream|subtype|profile)=(\d{1,3})(?=$|[&;_.])", re.IGNORECASE)
_LONG_RUN = re.compile(r"[A-Za-z0-9]{12,}")
_WORD = re.compile(r"[A-Z]?[a-z]+\d{0,2}")
_UNESCAPED_PASSWORD = re.compile(r"[^/?#@:\[]+:(?!\d+[/?])[^@]*[/?#][^@]*@")


def check_password(url: str) -> None:
    """A URL's host ends at the first `#`, `?` or `/`, so a password with one of those would be read as a port."""
    if _UNESCAPED_PASSWORD.match(SCHEME.sub("", url, count=1)):
        raise InputError(
            f"{without_secrets(url)}: its password has a #, ? or / in it; write those as %23, %3F and %2F, "
            "or give the password as ${NAME} in a site file"
        )


def without_secrets(url: str) -> str:
    """Keeps a URL's scheme, host, path and channel. A password may hold any character, so all before the last `@` goes.

    Some cameras take it in the query, or as `password=` in the path, or have a token for a path, and those go too.
    """
    scheme = match[0] if (match := SCHEME.match(url)) else ""
    rest = url[len(scheme) :]
    if re.match(r"[^@]*[?&;/_]\w+=[^@]*@", rest):  # That `@` may be in a later password, so nothing is safe.
        return scheme + "***"
    host, slash, path = rest.rpartition("@")[2].partition("/")
    host = re.sub(r":(?!\d+$)[^\]]*$", "", host.partition("?")[0])
    parts = re.split(r"[?#;]|[^/?]*=", path)[0].split("/")
    channel = "&".join(f"{key}={number}" for key, number in _CHANNEL.findall(path))
    return scheme + host + slash + "/".join(map(_unless_a_token, parts)) + (channel and f"?{channel}")


def _unless_a_token(part: str) -> str:
    """A token gives way to four digits of its hash, which tell it from another and are too few to guess it from."""
    is_long = len(part) > MAX_NAME_WITH_DIGITS and any(letter.isdigit() for letter in part)
    if is_long or not all(_WORD.fullmatch(run) for run in _LONG_RUN.findall(part)):
        return "***" + hashlib.sha256(part.encode(errors="replace")).hexdigest()[:4]
    return part
