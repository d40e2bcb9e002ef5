"""Groups blocks by the scopes that their author gave them."""
