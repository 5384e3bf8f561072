"""The Streamlit dashboard, apart from app.py and its pages. No other part imports Streamlit.

Imports run: layout, prefetch → controls → widgets → show, parsing → state → server.
"""
