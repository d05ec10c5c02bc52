"""One module for each command. `decile.cli` imports only the one that is called."""
