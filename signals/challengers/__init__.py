"""Models that are only fitted on request, to be set against the default ones."""
