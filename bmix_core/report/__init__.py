"""An analysis in words, tables and figures: `report.html`, and the text the dashboard shares."""
