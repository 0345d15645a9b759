"""The hybrid: blend the machines, then learn the blend's error from how they disagree."""
