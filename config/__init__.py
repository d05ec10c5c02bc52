"""Typed settings, presets, the spec and its hash, and the error types."""
