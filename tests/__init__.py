"""A package, or one of the same name that a peer installs would hide this folder."""
