"""What happened to a stock on a day: its split, its payout, and whether either is in doubt.

Vendors' action records are often wrong and raw prices seldom are, so the price is the witness. Sync, a
market folder and the paper books all ask `rule`, and so agree on every holding's return.
"""

from market.rulebook.actions import CorporateAction, Finding, Ruling
from market.rulebook.history import History
from market.rulebook.rulings import WAIT_DAYS, rule

__all__ = ["WAIT_DAYS", "CorporateAction", "Finding", "History", "Ruling", "rule"]
