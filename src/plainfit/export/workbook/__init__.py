"""A model as an Excel workbook, with a sheet that scores pasted rows by live formulas."""
