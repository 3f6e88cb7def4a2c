"""The `zoo` command. It imports torch only inside the commands that need it."""
