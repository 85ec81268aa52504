"""A source-to-source vectorizer for C."""
