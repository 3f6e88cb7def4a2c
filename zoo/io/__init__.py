"""Files, text, downloads, tensors on disk and progress."""
