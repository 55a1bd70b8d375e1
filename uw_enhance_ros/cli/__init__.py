"""The `uw-enhance` program: arguments and progress, with no logic of its own."""
