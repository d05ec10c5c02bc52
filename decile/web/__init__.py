"""The review page, live, with the kill switch."""
