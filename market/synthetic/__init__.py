"""A seeded, made-up market: a factor regime break, corporate actions, and a planted alpha that fades."""

from market.synthetic.folder import write_synthetic_market

__all__ = ["write_synthetic_market"]
