"""From records to the tables of each test, and of all."""
