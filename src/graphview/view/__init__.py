"""Keeps the front ends of a widget in step with its scene."""
