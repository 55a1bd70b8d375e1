"""Enhancement by the underwater image formation model: arrays in, arrays out."""
