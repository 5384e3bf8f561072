"""What is handed over: the HTML report, the workbook, and results as files."""
