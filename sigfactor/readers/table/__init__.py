"""The table step, for any source of cells: find the numbers, their names and their clock."""
