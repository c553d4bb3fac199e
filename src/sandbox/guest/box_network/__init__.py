"""Works on a sandbox's network from outside it, so that nothing inside ever holds a capability."""
