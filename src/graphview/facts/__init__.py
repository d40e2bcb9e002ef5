"""A model's fact sheet, read from the blocks that the outline recognises."""

from .description import Description
from .reading import read_findings
from .wire_form import facts_of, has_facts

__all__ = ["Description", "facts_of", "has_facts", "read_findings"]
