"""The specification LASSO: each characteristic enters as a line, a curve, a surface with size, or not at all."""

from signals.slasso.fit import ChosenBlock, SlassoFit
from signals.slasso.model import Slasso

__all__ = ["ChosenBlock", "Slasso", "SlassoFit"]
