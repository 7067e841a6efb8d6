"""Programs whose faulty lines end with a comment that names the rule."""

import re


def marked_faults(path):
    """The line and the rule of each mark, in order."""
    lines = enumerate(path.read_text().splitlines(), 1)
    return [(n, found[1]) for n, line in lines if (found := re.search(r";  // ([a-z-]+)$", line))]
