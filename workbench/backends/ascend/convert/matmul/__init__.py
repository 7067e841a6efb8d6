"""Matrix products.

`tiles` undoes a kernel's tiling, `match` proves that the plain form which is left is a product, and
`emit` writes it for the cube unit, with what follows it for the vector unit.
"""
