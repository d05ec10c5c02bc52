"""The review page: one document, and the HTML that is rendered from it alone."""
