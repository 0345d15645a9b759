"""What each column of a table holds, and its encoding as numbers."""
