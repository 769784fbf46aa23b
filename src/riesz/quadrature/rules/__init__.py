"""Rules as objects, and the ways to build and judge them."""
