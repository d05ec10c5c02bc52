"""Data: the folder format, the as-of view, the sources and the synthetic market."""
