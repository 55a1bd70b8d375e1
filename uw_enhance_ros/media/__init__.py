"""Image messages, files, videos and the simulated dive, to and from frames."""
