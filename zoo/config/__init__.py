"""Specs, presets and the building of parts from them."""
