"""The tables and figures."""
