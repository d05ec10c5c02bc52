"""Chib and Smith's Bayesian scan for breaks in the set of risk factors."""

from signals.breaks.scanner import BreakScanner, Regime, Scan

__all__ = ["BreakScanner", "Regime", "Scan"]
