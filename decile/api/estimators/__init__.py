"""The models as scikit-learn-style estimators on plain DataFrames."""
