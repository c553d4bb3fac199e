"""Runs in an E2B kernel, and stands in for the host's end of a guest's descriptors."""
