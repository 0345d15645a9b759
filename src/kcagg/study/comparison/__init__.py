"""The hybrid beside the paper's method and the usual ensembles, on the study's splits."""
