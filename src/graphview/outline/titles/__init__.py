"""Says what each box is: by its role and settings where the graph proves them, else by name."""

from .groups import author_name, class_of, heading_of, members_of
from .heading import Glyph, Heading, Topic

__all__ = ["Glyph", "Heading", "Topic", "author_name", "class_of", "heading_of", "members_of"]
