"""What a user's own model is, takes and gives."""

from signals.model import CrossSection, Forecast, Model, Window

__all__ = ["CrossSection", "Forecast", "Model", "Window"]
