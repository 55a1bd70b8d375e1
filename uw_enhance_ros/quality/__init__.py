"""Picture quality metrics."""
