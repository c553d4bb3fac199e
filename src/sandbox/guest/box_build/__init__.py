"""Builds wheels. main.py and hook.py run in a sandbox; the others run no package's code."""
