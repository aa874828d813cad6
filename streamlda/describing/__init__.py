"""Read-only questions about what is known, as against what is predicted."""
