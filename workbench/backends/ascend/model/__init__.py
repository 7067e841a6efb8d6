"""A strict CPU model of Ascend C's vector calls: `include/` and `runtime/` hold its C++."""
