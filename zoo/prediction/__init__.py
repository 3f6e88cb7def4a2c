"""From an image to densities, scanpaths, regions and files."""
