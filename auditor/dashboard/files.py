"""The Data page's first step: choosing a file or a plan, and correcting how the file is read."""

from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from auditor.dashboard import admission, internals, matching, show
from auditor.dashboard.forerunner import FORERUNNER
from auditor.dashboard.hosting import settings
from auditor.dashboard.opening import open_file, open_plan, open_upload
from auditor.dashboard.session import current
from auditor.dashboard.sources import SAMPLES, Source
from auditor.dashboard.widgets import bound, button, guarded, optional
from auditor.files import ReadOptions
from auditor.files.decoding import NOT_UNICODE
from auditor.files.table import SEPARATOR_NAMES
from auditor.view import html

PREVIEW_ROWS, PREVIEW_COLUMNS = 8, 40
ENCODINGS = {
    "utf-8": "Unicode (UTF-8)",
    "utf-16": "Unicode (UTF-16)",
    "cp1252": "Western European",
    "cp1250": "Central European",
    "cp1251": "Cyrillic",
    "cp1253": "Greek",
    "cp1254": "Turkish",
    "cp1255": "Hebrew",
    "cp1256": "Arabic",
    "gb18030": "Chinese, simplified",
    "big5": "Chinese, traditional",
    "cp932": "Japanese",
    "cp949": "Korean",
}


def choose_data() -> None:
    session = current()
    upload, other = st.columns([3, 2], gap="large")
    with upload:
        if settings().samples_only:
            show.note(
                "info",
                "This demo takes no uploads. Install Subgroup Auditor to audit your own data.",
            )
        else:
            uploader(
                "Upload predictions: CSV, Excel, Parquet, JSON and more",
                lambda file: open_upload(session, file.name, file.getvalue()),
                help="A row for each prediction, with the outcome, the score, and any groups. "
                "Feather, Stata, SPSS and SAS files work too, and so does a zip of one table. The "
                "file stays in memory on the computer that runs this dashboard.",
            )
            show.aside(admission.keeping())
    with other:
        bound(
            st.selectbox,
            "Or open a sample",
            session.source.sample,
            session.open_sample,
            options=list(SAMPLES),
            placeholder="Choose a sample",
        )
        if not settings().samples_only:
            with st.popover("Load a saved plan", icon=":material/upload_file:"):
                uploader(
                    "A saved plan, before or after its file",
                    lambda file: open_plan(session, file.getvalue()),
                    max_upload_size=10,
                )
        uploads = [step for step in session.history.past if not step.source.sample]
        if uploads and session.source.sample:
            source, reading = uploads[-1].source, uploads[-1].plan.reading
            button("Go back to your file", lambda: open_file(session, source, reading))


def how_it_was_read() -> None:
    session = current()
    if (unread := session.unread) and not unread.source.stacked:  # a stack has its own controls
        with st.expander("Say how the file that failed should be read", expanded=True):
            _corrections(unread.source, unread.reading, unread.source.sheets)
    table = session.audit.table
    show.aside(table.description)
    matching.match_columns()
    matching.name_changed_levels()
    doubts = [note for note in table.notes if NOT_UNICODE in note]
    is_open = bool(doubts) or not session.confirmed
    with st.expander("Preview, and how the file is read", expanded=is_open):
        for doubt in doubts:
            show.note("info", doubt)
        preview = table.frame.iloc[:PREVIEW_ROWS, :PREVIEW_COLUMNS]
        show.markup(html.plain_table(preview.astype("str").fillna(""), wrap=False))
        if table.frame.shape[1] > PREVIEW_COLUMNS:
            show.aside(f"The first {PREVIEW_COLUMNS} columns are shown.")
        if not (session.source.sample or session.unread):
            _corrections(session.source, session.plan.reading, table.sheets)


def _corrections(source: Source, reading: ReadOptions, sheets: tuple[str, ...]) -> None:
    def correct(field: str) -> Callable[[object], None]:
        return lambda new: open_file(current(), source, reading.model_copy(update={field: new}))

    first, second, third, fourth = st.columns(4)
    with first:
        if sheets:
            optional("Sheet", reading.sheet, correct("sheet"), sheets, "Automatic")
        else:
            optional(
                "Separator", reading.separator, correct("separator"), SEPARATOR_NAMES, "Automatic"
            )
    with second:
        bound(
            partial(st.number_input, value=None),
            "Header row",
            reading.header_row,
            correct("header_row"),
            min_value=1,
            placeholder="Automatic",
        )
    with third:
        marks = {".": "Point: 0.5", ",": "Comma: 0,5"}
        optional("Decimal mark", reading.decimal, correct("decimal"), marks, "Automatic")
    if not sheets:
        with fourth:
            optional("Encoding", reading.encoding, correct("encoding"), ENCODINGS, "Automatic")


def uploader(label: str, take: Callable[[UploadedFile], None], **options: Any) -> None:
    session = current()
    key = f"{label} {session.uploads}"

    def receive() -> None:
        session.uploads += 1
        if file := st.session_state[key]:
            internals.discard_upload(file)
            with st.spinner("Reading the file", show_time=True), FORERUNNER.held_back():
                take(file)

    st.file_uploader(label, key=key, on_change=guarded(receive), **options)
