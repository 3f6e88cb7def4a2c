"""`zoo serve`: a page over the warm models, and the JSON API that it calls."""
