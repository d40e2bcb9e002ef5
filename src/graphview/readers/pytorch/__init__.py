"""PyTorch: live modules in `live`, archives in `pt2`, and what the two share."""
