"""Tables and models, written to files."""
