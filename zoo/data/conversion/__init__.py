"""The steps from a tracker's file to fixations on images: `reading.py`, then `recording.py`."""
