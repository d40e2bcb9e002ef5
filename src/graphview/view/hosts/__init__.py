"""What differs between the notebooks that host a view."""
