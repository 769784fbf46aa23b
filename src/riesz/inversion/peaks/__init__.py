"""The peaks of a reconstruction: which there are, and how well each is known."""
