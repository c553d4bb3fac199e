"""Further workers as forks of one import, which is quicker and smaller than a sandbox each."""
