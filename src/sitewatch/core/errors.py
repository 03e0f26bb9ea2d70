"""Failures that a user can put right. The command line prints them as one line."""


class SitewatchError(Exception):
    """The base of every error whose message is written for a user."""

    exit_status = 1


class InputError(SitewatchError):
    """One video, picture or label file cannot be read. Other inputs are unaffected."""


class SettingsError(SitewatchError):
    """An option, settings file or model file is wrong, so no work can start."""

    exit_status = 2


class StoreError(SitewatchError):
    """The database cannot be read or written just now."""
