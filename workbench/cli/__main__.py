import sys

from workbench.cli import console_script

sys.exit(console_script())
