"""Draws overlays, plots and report pages."""
