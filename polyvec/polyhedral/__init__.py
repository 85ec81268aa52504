"""Accesses and the dependences between them."""
