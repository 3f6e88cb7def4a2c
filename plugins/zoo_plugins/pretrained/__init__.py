"""Where the built-in parts' pretrained weights come from."""
