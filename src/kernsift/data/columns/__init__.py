"""What the columns of a table hold. One inference serves files and data frames.

`inference` decides on a `column.Column` for each one. That record is saved with a model, and reads new cells by the
same rules. The other modules know the ways in which cells, numbers, dates and row numbers are written.
"""
