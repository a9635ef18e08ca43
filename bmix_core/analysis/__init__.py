"""From files to findings: the one workflow behind the command line and the dashboard."""
