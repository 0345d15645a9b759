"""A table past the limits is refused quickly, and a small file never takes much memory."""

import gzip
import subprocess
import sys
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from kcagg.reading import DataError, limits, read_dataset


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(limits.MAX_BYTES + 1)
    with pytest.raises(DataError, match="the limit is 2,000,000,000"):
        read_dataset(tmp_path / "huge.csv", "y")


@pytest.mark.parametrize("end", ["\n", "\r"])
def test_too_many_rows_or_columns(save, monkeypatch, end):
    monkeypatch.setattr(limits, "MAX_ROWS", 50)
    with pytest.raises(DataError, match="rows, and the limit is 50"):
        read_dataset(save(f"x,y{end}" + f"1,2{end}" * 200), "y")
    with pytest.raises(DataError, match="20,001 columns"):
        read_dataset(save("x," * 20_000 + "y\n"), "y")


def test_a_file_that_cannot_fit_in_memory(save, monkeypatch):
    monkeypatch.setattr(limits, "memory_limit", lambda: 100)
    with pytest.raises(DataError, match="GB of memory"):
        read_dataset(save("x,y\n" + "1,2\n" * 20), "y")


@pytest.mark.parametrize(
    ("listing", "file"),
    [
        ("0::/job/step", "{}/memory.max"),
        ("5:cpu:/\n4:memory:/job/step", "memory/{}/memory.limit_in_bytes"),
    ],
)
def test_the_limit_of_an_outer_control_group_counts(tmp_path, listing, file):
    groups = {"job/step": "max", "job": "1000\n", ".": "5000\n", "other": "1"}
    contents = {f"sys/fs/cgroup/{file.format(group)}": limit for group, limit in groups.items()}
    for name, content in (contents | {"proc/self/cgroup": listing}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    assert min(limits._cgroup_limits(tmp_path)) == 1000


def test_limits_load_without_pandas():
    code = "import sys, kcagg.reading.limits; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def save_ods(path, empty_rows):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = [("", cell.format(x) + cell.format(y)) for x, y in ["xy", "12", "34", "56"]]
    rows.append((f'table:number-rows-repeated="{empty_rows}"', "<table:table-cell/>"))
    rows.append(("", '<table:table-cell table:number-columns-repeated="90"/>' + cell.format("?")))
    sheet = "".join(f"<table:table-row {more}>{cells}</table:table-row>" for more, cells in rows)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="S">{sheet}</table:table>')
    return path


def test_a_stray_cell_near_the_table_is_no_fault(tmp_path):
    assert read_dataset(save_ods(tmp_path / "near.ods", 500), "y").target.tolist() == [2, 4, 6]


def save_expanding_files(folder):
    """Each would take gigabytes, and is stored in a megabyte or less."""
    for name, far in [
        ("far.xlsx", "CM1048576"),
        ("corner.xlsx", "XFD1048576"),
        ("text.xlsx", None),
    ]:
        with xlsxwriter.Workbook(folder / name) as book:
            sheet = book.add_worksheet()
            sheet.write_row(0, 0, ["x", "y"])
            if far:
                sheet.write(far, "stray")
            else:
                sheet.write_column(1, 0, ["a" * 32_000] * 40_000)
    save_ods(folder / "far.ods", 10**6)
    codes = np.zeros(50_000, np.int32)
    text = pa.DictionaryArray.from_arrays(codes, ["a" * 100_000])
    lists = pa.ListArray.from_arrays(np.arange(50_001), text)
    for name, x in [("text.parquet", text), ("lists.parquet", lists)]:
        pq.write_table(pa.table({"x": x, "y": codes}), folder / name, store_schema=False)
    zeros = pa.table(dict.fromkeys([*map(str, range(99)), "y"], np.zeros(10**6, np.int8)))
    pq.write_table(zeros, folder / "zeros.parquet")
    (folder / "rows.csv.gz").write_bytes(gzip.compress((b"0," * 999 + b"0\n") * 5000) * 100)
    (folder / "line.csv.gz").write_bytes(gzip.compress(b"0" * 10**7) * 100)
    header = "".join(f"@attribute {name} real\n" for name in [*range(9999), "y"])
    (folder / "sparse.arff").write_text(f"@relation r\n{header}@data\n" + "{}\n" * 50_000)


UNDER_A_CAP = """
import pathlib, resource, sys
resource.setrlimit(resource.RLIMIT_AS, (4 * 10**9, 4 * 10**9))
from kcagg.reading import DataError, limits, read_dataset
assert limits.memory_limit() <= 4 * 10**9
limits.memory_limit = lambda: 10**12  # The refusals must not depend on the machine's size.
for path in sorted(pathlib.Path(sys.argv[1]).iterdir()):
    try:
        read_dataset(path, "y")
    except DataError as error:
        print(error)
print(pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's memory cap")
def test_small_files_that_expand_hugely_are_refused_under_a_memory_cap(tmp_path):
    save_expanding_files(tmp_path)
    run = subprocess.run(
        [sys.executable, "-c", UNDER_A_CAP, tmp_path], capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    *messages, peak_kilobytes = run.stdout.splitlines()
    assert len(messages) == len(list(tmp_path.iterdir()))
    for message in messages:
        assert any(cause in message for cause in ["the limit is", "stray cells", "a line of over"])
    assert int(peak_kilobytes) < 600_000
