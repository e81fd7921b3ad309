"""The time view."""
