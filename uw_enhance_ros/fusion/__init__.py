"""Exposure fusion: arrays in, arrays out."""
