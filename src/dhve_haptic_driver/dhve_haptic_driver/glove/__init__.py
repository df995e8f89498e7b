"""A data glove with force on three fingertips, after Burdea et al."""
