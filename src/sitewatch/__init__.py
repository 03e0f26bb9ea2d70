"""Sitewatch."""
