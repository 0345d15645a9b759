"""Gaussian-process regression with learned length scales, for machines and for the hybrid."""
