"""Rewrites of a program that every back end gains from."""
