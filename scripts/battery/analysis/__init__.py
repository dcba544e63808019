"""What a lab works out from the tables: performance, differential capacity, resistance, and files for other tools."""
