"""Alpaca's paper broker and its market data, behind the venue port."""

from execution.alpaca.venue import AlpacaVenue

__all__ = ["AlpacaVenue"]
