"""Running unattended: the daemon, the paper account and the kill switch."""
