"""The bmix dashboard. Start it with `bmix app` or `streamlit run app.py`."""

from pathlib import Path

from bmix_core.ui import shell

shell.run(Path(__file__).parent / "pages")
