"""Convert CUDA to HIP, keeping its meaning."""

from workbench.convert.engine import Analysis, analyze, convert
from workbench.convert.model import Conversion, ConvertedFile, Edit
from workbench.convert.output import write_conversion, write_files
from workbench.convert.rule import Rule
from workbench.convert.rules import all_rules, enabled_rules, get_rule

__all__ = ["Analysis", "Conversion", "ConvertedFile", "Edit", "Rule", "analyze", "convert"]
__all__ += ["all_rules", "enabled_rules", "get_rule", "write_conversion", "write_files"]
