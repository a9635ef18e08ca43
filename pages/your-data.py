"""A new server matches links to file names until app.py has run; this catches /your-data."""

from bmix_core.ui import shell

shell.enter(__file__)
