"""Evaluation: the truth that metrics read, the rows that are scored, and their summary."""
