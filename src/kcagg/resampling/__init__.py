"""Which rows go where: repeated rows, groups, time and `cv`, turned into splits."""
