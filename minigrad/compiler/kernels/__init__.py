"""Planning a program as loops over memory, for any processor."""
