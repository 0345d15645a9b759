"""The datasets: simulated or read, and then split."""
