"""The pictures, one a file or folder."""
