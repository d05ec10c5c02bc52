"""The public Python names and estimators."""
