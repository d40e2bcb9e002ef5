"""A run's tokens, images, attention, feature maps and prediction, as they are drawn."""
