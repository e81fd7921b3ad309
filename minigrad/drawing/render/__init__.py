"""From numbers to files."""
