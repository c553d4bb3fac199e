"""Runs in an E2B kernel, and relays a guest's descriptors to and from the host."""
