"""Vendors' downloads, and how they become a market folder."""
