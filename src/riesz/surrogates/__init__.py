"""Cheap stand-ins for f whose integrals are known, one family to a file, and the choice among them.

A new family is a file that defines a `Family` of `base.py`, and an entry in `selection.FAMILIES`.
"""
