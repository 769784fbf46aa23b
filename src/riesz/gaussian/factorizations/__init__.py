"""The ways to solve a model. Each is one file or package, and one entry in `choice`."""
