"""Training of the enhancement networks and learning of the fusion dictionary."""
