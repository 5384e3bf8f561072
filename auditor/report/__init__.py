"""What is handed over: the HTML report, and the results as files."""
