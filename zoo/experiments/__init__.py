"""Work made of many runs: ablations and folds."""
