"""Is imported once, by the process from which the workers are forked."""

import gc

import sitewatch.service.worker  # noqa: F401

gc.freeze()  # Or the collector would write to every object, and each worker would end up with its own copy.
