"""What the pages share: state, widgets and hosting. The only part that imports Streamlit."""
