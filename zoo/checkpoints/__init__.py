"""Checkpoints: their format, where they are found, their card, and publishing."""
