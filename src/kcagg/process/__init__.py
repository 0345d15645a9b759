"""Gaussian-process regression with learned length scales, for the default machines and the hybrid."""
