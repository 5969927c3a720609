"""Faster routes that a metric declares. They work in blocks and on threads, and are tested against the plain route."""
