"""The scikit-learn estimators: thin layers over the rest of the library."""
