"""The checks, the validation report, and its formats."""
