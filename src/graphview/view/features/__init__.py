"""What a view can do. Each feature is one object that the controller tells of a new scene."""
