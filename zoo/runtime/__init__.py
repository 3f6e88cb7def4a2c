"""Devices, processes, loading, the cache, and faster forms of layers."""
