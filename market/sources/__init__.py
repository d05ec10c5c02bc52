"""Building the market folder from Alpaca, the SEC and Ken French's library."""
