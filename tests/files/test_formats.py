"""JSON, zip, Feather, Stata, SPSS and SAS files, vectors, and other libraries' tables."""

import gzip
import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
from helpers import cohort, measure, rows_of
from pandas.testing import assert_frame_equal
from pyarrow import ipc

from auditor import Auditor, load_table, read_table
from auditor.core.data.cells import as_numbers
from auditor.files import source
from auditor.metrics import AUROC

CSV = b"y,s,g,id\n1,0.9,F,007\n0,0.25,,8\n1,0.5,NA,9\n0,0.125,M,10\n1,0.7,M,11\n"
FRAME = read_table(CSV)


def zipped(members, method=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def written(write, **options):
    write(file := io.BytesIO(), **options)
    return file.getvalue()


def feather(table, compression="zstd", new=ipc.new_file):
    with new(
        file := io.BytesIO(), table.schema, options=ipc.IpcWriteOptions(compression=compression)
    ) as writer:
        writer.write(table)
    return file.getvalue()


def parquet(**columns):
    return written(lambda file: pq.write_table(pa.table(columns), file))


@pytest.fixture
def stat_file(tmp_path):
    def write(kind, frame, **options):
        getattr(pyreadstat, f"write_{kind}")(frame, tmp_path / "file", **options)
        return (tmp_path / "file").read_bytes()

    return write


RECORDS = json.loads(FRAME.to_json(orient="records"))
SAME_TABLE = {
    **{
        orient: FRAME.to_json(orient=orient).encode()
        for orient in ("records", "columns", "index", "split", "table")
    },
    "lines": FRAME.to_json(orient="records", lines=True).encode(),
    "lines with gaps": "\r\n\r\n".join(
        json.dumps({k: v for k, v in r.items() if v is not None}) for r in RECORDS
    ).encode("utf-16"),
    "lists": json.dumps(FRAME.to_dict("list"), indent=2).encode(),
    "wrapped": json.dumps({"model": "m", "tags": ["a"], "predictions": RECORDS}).encode(),
    "zip": zipped(
        {"out/p.csv": CSV, "__MACOSX/out/._p.csv": "x", "README.txt": "Hello", "out/": ""}
    ),
    "gzip in zip": zipped({"part-0.csv.gz": gzip.compress(CSV), "_SUCCESS": ""}),
    "workbook in zip": zipped({"p.xlsx": written(FRAME.to_excel, index=False)}),
    "feather": feather(pa.table(FRAME), "lz4"),
    "arrow stream": feather(pa.table(FRAME), None, ipc.new_stream),
    "polars feather": written(pl.from_pandas(FRAME).write_ipc, compression="zstd"),
    **{
        f"stata {version}": written(FRAME.to_stata, version=version, write_index=False)
        for version in (114, 118)
    },
}


@pytest.mark.parametrize("kind", SAME_TABLE)
def test_each_format_reads_as_the_csv_does(kind):
    table = load_table(SAME_TABLE[kind])
    assert_frame_equal(table.frame[list(FRAME)], FRAME)
    assert len(table.row_numbers) == 5


@pytest.mark.parametrize("kind", SAME_TABLE)
def test_a_file_that_is_cut_short_is_refused(kind):
    with pytest.raises(ValueError, match=r"again"):
        load_table(SAME_TABLE[kind][:-43])


def test_nested_json():
    lines = b'{"ok":true,"p":[0.1,0.9],"who":{"sex":"F"}}\n{"ok":false,"p":[0.8,0.2],"who":null}'
    frame = read_table(lines)
    assert frame.fillna("").to_dict("list") == {
        "ok": ["true", "false"],
        "p": ["[0.1, 0.9]", "[0.8, 0.2]"],
        "who.sex": ["F", ""],
    }


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b'{"a": [1, 2], "b": [1]}', "no single table"),
        (b'[{"a": 1}, 2]', "no single table"),
        (b'[{"a": "\\ud800"}]', "broken characters"),
        (b'{"a":' * 100_000, "nested too deeply"),
        (zipped({"a.csv": CSV, "b.csv": CSV}), "several files .'a.csv', 'b.csv'"),
        (zipped({"README.md": "Hello"}), "no table"),
        (zipped({"a.csv": CSV}, zipfile.ZIP_BZIP2), "Unzip it first"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_table_is_refused(data, message):
    with pytest.raises(ValueError, match=message):
        load_table(data)


def test_small_files_that_unpack_beyond_the_limit_are_refused(monkeypatch, stat_file):
    long_text = pa.array(["x" * 1000])
    repeated = pa.DictionaryArray.from_arrays(pa.array([0] * 500, pa.int8()), long_text)
    bombs = [
        zipped({"a.csv": CSV * 5000}),
        zipped({"a.csv.gz": gzip.compress(CSV * 5000)}),
        json.dumps([{f"k{at}": 1} for at in range(500)]).encode(),
        feather(pa.table({"a": ["x" * 10**6]})),
        feather(pa.table({"a": ["x" * 10**6]}), "lz4"),
        feather(pa.table({"a": repeated})),
        written(pl.select(a=pl.repeat("x" * 1000, 500)).write_ipc, compression="zstd"),
        stat_file("sav", pd.DataFrame({"a": np.zeros(50_000)}), compress=True),
    ]
    monkeypatch.setattr(source, "MAX_BYTES", 100_000)
    for bomb in bombs:
        with pytest.raises(ValueError, match=r"larger than the limit.*unpacked"):
            load_table(bomb)


@pytest.mark.parametrize("kind", ["dta", "sav"])
def test_value_labels_replace_codes_in_the_order_of_the_codes(stat_file, kind):
    frame = pd.DataFrame({"band": [3, 1, 2, 9, None], "age": [30, 41, 52, 99, 63]})
    labels = {"band": {1: "Low", 2: "Medium", 3: "High", 4: "Unused"}, "age": {99: "Refused"}}
    table = load_table(stat_file(kind, frame, variable_value_labels=labels))
    assert list(table.frame.band.cat.categories) == ["Low", "Medium", "High", "9"]
    assert table.frame.band.cat.codes.tolist() == [2, 0, 1, 3, -1]
    assert table.frame.age.tolist() == [30, 41, 52, 99, 63] and "99 (Refused)" in table.notes[1]


@pytest.mark.parametrize("kind", ["sav", "xport"])
def test_spss_and_sas_files(stat_file, kind):
    assert_frame_equal(read_table(stat_file(kind, FRAME)), FRAME)


def test_statas_short_floats_stay_short():
    data = written(FRAME.astype({"s": "float32"}).to_stata)
    assert (read_table(data).s >= np.float32(0.7)).sum() == 2 and read_table(data).s.dtype == "f4"


PAIRS = [[0.25, 0.75], None, [0.3, 0.7]]
SPARK = [p and {"type": 1, "size": None, "indices": None, "values": p} for p in PAIRS]


@pytest.mark.parametrize(
    "vectors",
    [
        pa.array(PAIRS),
        pa.array(PAIRS, pa.large_list(pa.float32())),
        pa.array(PAIRS, pa.list_(pa.float64(), 2)),
        pa.array([[0.75], None, [0.7]]),
        pa.array(SPARK),
    ],
    ids=lambda vectors: str(vectors.type),
)
def test_probability_vectors(vectors):
    columns = {"p": vectors, "embedding": [[0.1] * 8] * 3}
    for data in (parquet(**columns), feather(pa.table(columns))):
        table = load_table(data)
        np.testing.assert_array_equal(as_numbers(table.frame.p), [0.75, np.nan, 0.7])
        assert list(table.frame) == ["p"] and "'embedding'" in table.notes[0]


def polars_with_types(frame):
    kinds = {"g": pl.Categorical, "h": pl.Enum(["x", "y"]), "y": pl.Boolean}
    return pl.from_pandas(frame).cast(kinds).with_columns(s=pl.concat_list(1 - pl.col("s"), "s"))


@pytest.mark.parametrize("convert", [pl.from_pandas, polars_with_types, pa.table, pa.record_batch])
def test_polars_and_arrow_tables_work_as_dataframes_do(convert):
    auditor = Auditor(convert(cohort()))
    auditor.add_outcome("y")
    auditor.add_score("s")
    for name in "gh":
        auditor.add_feature(name)
    auditor.set_metrics([AUROC()])
    assert rows_of(auditor.evaluate_metrics("s")).equals(measure(cohort(), "auroc"))
    subset = auditor.subset(pl.Series(cohort().g == "a"))
    assert subset.evaluate_metrics("s").metadata["n_rows"] == sum(cohort().g == "a")


@pytest.mark.parametrize("data", [pl.LazyFrame({"a": [1]}), pl.Series([1]), {"a": [1]}])
def test_what_is_no_frame_is_refused(data):
    with pytest.raises(ValueError, match="Pass a pandas or Polars DataFrame"):
        Auditor(data)


def test_a_sas_file_takes_its_labels_from_the_catalogue_zipped_with_it():
    """Three synthetic rows, written by ReadStat's C library: Python cannot write this format."""
    frame = read_table(Path(__file__).with_name("synthetic_sas.zip"))
    sexes = ["Female", "Male", "Female"]
    assert frame.to_dict("list") == {"y": [1, 0, 1], "s": [0.9, 0.25, 0.5], "sex": sexes}


def test_damage_to_a_parquet_files_metadata_is_an_error_and_no_crash():
    data, refused = parquet(p=pa.array(PAIRS)), 0
    start = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
    for at in range(start, start + 250):
        try:
            load_table(data[:at] + bytes([data[at] ^ 2]) + data[at + 1 :])
        except ValueError:
            refused += 1
    assert refused
