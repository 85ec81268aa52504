"""Candidate plans made of recipes; masks and WCCV; costs; the choice."""
