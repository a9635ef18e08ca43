"""Plotly figures, shared by the dashboard and the HTML report."""
