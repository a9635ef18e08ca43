"""The Your data page: from a visitor's files to their results."""
