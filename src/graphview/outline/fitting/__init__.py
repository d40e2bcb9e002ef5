"""Stacks what repeats, and gathers what is left until no level is a wall of boxes."""
