"""Point sets on the unit cube, addressed by index."""
