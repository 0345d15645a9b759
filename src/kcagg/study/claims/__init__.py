"""The paper's claims, beside what a run measures."""
