"""The Ascend C target."""
