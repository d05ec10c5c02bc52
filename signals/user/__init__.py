"""Users' own models: finding their source, adapting them, and running them in a process of their own."""
