"""The report, its tables and its pictures."""
