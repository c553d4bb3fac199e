"""Fresh isolation: each call runs in a process of its own, forked from the imported upload."""
