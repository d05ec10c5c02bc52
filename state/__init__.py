"""The ledger, its events, and what follows from them: books, freeze and kill switch."""
