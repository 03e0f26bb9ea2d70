"""Delivers notifications to their receivers."""
