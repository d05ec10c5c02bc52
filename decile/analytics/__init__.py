"""Numbers worked out from a ledger, with no rendering."""
