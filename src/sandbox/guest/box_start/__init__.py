"""What start.py sets up around a worker before any untrusted code runs."""
