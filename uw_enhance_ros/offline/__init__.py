"""The jobs behind `enhance`, `fuse` and `evaluate`: recorded frames on the road of live ones."""
