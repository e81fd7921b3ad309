"""Models, imported as `minigrad.models`."""
