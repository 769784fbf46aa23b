"""Which rows are copies of others, and so share their noise.

Every rule for λ takes copies for proof that there is no noise, so each family of copies must
become one row. Replicates, which were measured again, and rows that are equal by chance all count.

The null hypothesis is that every row has noise of its own. It is rejected where rows agree more
closely than such rows would, and what "closely" is measured against depends on what is known:

- `gaps`: in a table the noise is unknown, so a row's nearest neighbours are held against its next.
- `scatter`: along a curve the noise shows as roughness, so the scatter in one place is held
  against that.

Both return the `Families` of `families`.
"""
