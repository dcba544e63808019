"""One file of any vendor to records."""
