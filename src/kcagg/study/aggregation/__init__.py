"""The aggregation: project the predictions, tune the bandwidth or fit an estimator, and score."""
