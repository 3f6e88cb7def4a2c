"""The steps from one tracker's file to fixations on images. `recording.py` takes them in turn."""
