"""The predictive distribution: quantiles of the response, learnt from held-out residuals."""
