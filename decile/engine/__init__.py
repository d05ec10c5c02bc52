"""The handlers that every driver calls, the replay driver, and the monthly refits."""
