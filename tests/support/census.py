"""A metrics file that tells a test what its server holds: the names of its tables and uploads."""

import gc
import json
import os
import time
from pathlib import Path
from threading import Thread

import pandas as pd
from streamlit.runtime.uploaded_file_manager import UploadedFile, UploadedFileRec

from auditor.dashboard.state.sources import Source
from auditor.files import Table

METRICS = []


def held():
    kinds = Table, Source, UploadedFile, UploadedFileRec
    return sorted({item.name for item in gc.get_objects() if type(item) in kinds} | tables())


def tables():
    """A frame, which can outlive its table, is known by a column named `of <its file>`."""
    frames = (item for item in gc.get_objects() if type(item) is pd.DataFrame)
    return {f"rows {name}" for frame in frames for name in frame.columns if str(name)[:3] == "of "}


def answer(question):
    while True:
        time.sleep(0.05)
        if question.exists():
            question.write_text(json.dumps(held()))
            question.rename(question.with_suffix(".json"))


Thread(target=answer, args=[Path(os.environ["CENSUS"])], daemon=True).start()
