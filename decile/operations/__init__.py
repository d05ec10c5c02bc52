"""What an operator does: check, review, verify, export, halt and resume."""
