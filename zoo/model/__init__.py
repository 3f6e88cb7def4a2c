"""The model, and what it costs."""
