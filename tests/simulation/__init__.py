"""The real daemon, engine, ledger and Alpaca client, through seeded faults on a fake clock."""
