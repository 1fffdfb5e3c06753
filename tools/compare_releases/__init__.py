"""Finds the names that releases of a package removed, and writes the matrix's rows for them."""
