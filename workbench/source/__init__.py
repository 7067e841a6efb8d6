"""Source text: tokens, positions and includes. Needs no compiler."""
