"""Training: the plan, its batches, the loop and the run folder."""
