"""Sitewatch finds and tracks people in video, and flags the few moments that deserve a look."""

from typing import TYPE_CHECKING, Any

from sitewatch.core.errors import InputError, SettingsError, SitewatchError

if TYPE_CHECKING:
    from sitewatch.api import calibrate, detect_image, search, watch

__all__ = ["InputError", "SettingsError", "SitewatchError", "calibrate", "detect_image", "search", "watch"]


def __getattr__(name: str) -> Any:
    """Loads the libraries behind the calls only when one is used, so that the command line starts quickly."""
    if name not in __all__:
        raise AttributeError(f"module 'sitewatch' has no attribute '{name}'")
    from sitewatch import api

    return getattr(api, name)
