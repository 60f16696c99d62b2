"""Text tables: bytes to lines, lines to cells, cells to numbers."""
