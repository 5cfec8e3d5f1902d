"""Every head's tree for a few sentences, as a page or from a server."""
