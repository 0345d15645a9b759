"""The kernel average and its tuning, free of scikit-learn and pandas so it imports fast."""
