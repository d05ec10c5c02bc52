"""A rehearsal at the broker, with one share."""
