"""Research results as JSON-ready documents, for the terminal and the report."""
