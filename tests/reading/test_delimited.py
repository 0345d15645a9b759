"""Lines of text are split into the rows and fields that their author meant."""

import csv

import pytest

from kcagg.reading import delimited, read_dataset

PROSE = ["", "Monthly means from the station, in metres.", 'Please cite "it".', "y is the level"]


@pytest.fixture(autouse=True, params=[delimited.BLOCK_CHARACTERS, 7], ids=["whole", "in blocks"])
def block_size(request, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", request.param)


def test_a_long_file_with_bare_cr(save, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 10_000)
    lines = ["a,b,c,d,e,f,g,h,i,j,y", *(f"{i % 97}," * 10 + str(i) for i in range(2500))]
    assert read_dataset(save("\r".join(lines)), "y").target.tolist() == list(range(2500))


@pytest.mark.parametrize("separator", ["   ", ",", "\t"])
@pytest.mark.parametrize(
    ("header", "target"),
    [
        ("", 4),
        ("#   mean  days\n", 4),
        ("a|b|c|y\n", "y"),
        ("# a|b|c|y\n#\n", "y"),
        ("#a|b|c|y\n", 4),
    ],
)
@pytest.mark.parametrize("mark", ["#", "%"])
def test_comments(save, separator, header, target, mark):
    rows = [f" {1990 + i}|{i % 12}|{i / 4}|{i}\n" for i in range(8)]
    rows.insert(5, "# The gauge's \"zero was moved\n")
    text = (
        "".join(f"# {line}\n" for line in PROSE * 40) + "#\n" + header + "".join(rows) + "# end\n"
    )
    data = read_dataset(save(text.replace("|", separator).replace("#", mark)), target)
    assert data.target.tolist() == list(range(8))
    assert data.features.iloc[1].tolist() == [1991, 1, 0.25]
    assert data.schema.has_header == ("y" in header.replace("days", ""))


@pytest.mark.parametrize("header", ["# of rooms,unit,y\n", "#rooms,unit,y\n", ""])
@pytest.mark.parametrize("first", ["{}", "#{}f"])
def test_a_hash_is_not_always_a_comment(save, header, first):
    text = header + "".join(f"{first.format(i % 2)},Apt #{i % 3},{i}\n" for i in range(9))
    data = read_dataset(save(text), 3)
    assert data.target.tolist() == list(range(9))
    assert list(data.features) == (header.split(",")[:2] if header else ["column 1", "column 2"])


@pytest.mark.parametrize("separator", ["\t", ",", ";"])
@pytest.mark.parametrize("order", ["{0}|{1}|{2}", "{2}|{1}|{0}"])
def test_ditto_marks(save, separator, order):
    rows = [("kind", "part", "y"), ("oak", "top", 1), ('"', '"', 2), ("ash", '"', 3), ('"', "a", 4)]
    text = "".join(order.format(*row).replace("|", separator) + "\n" for row in rows)
    data = read_dataset(save(text), "y")
    assert data.target.tolist() == [1, 2, 3, 4]
    assert data.features["part"].tolist() == ["top", '"', '"', "a"]


def test_quotes_between_tabs_may_be_text(save):
    titles = ['"Heroes', '12" single', '"Weird" Al', 'Live"', "plain"]
    text = "title\ty\n" + "".join(f"{title}\t{i}\n" for i, title in enumerate(titles))
    assert read_dataset(save(text), "y").features["title"].tolist() == titles


@pytest.mark.parametrize("separator", ["\t", ","])
def test_a_quoted_field_may_span_lines(save, separator):
    text = 'y|note\n1|"two\nlines"\n2|"a\n\n# b"\n3|"\nc"\n4|"d ""e"""\n'.replace("|", separator)
    notes = read_dataset(save(text), "y").features["note"]
    assert notes.tolist() == ["two lines", "a # b", "c", 'd "e"']


@pytest.mark.parametrize("field", ["ab" * 100_000, '"' + "a, b\n" * 50_000 + '"'], ids=len)
def test_a_very_long_field(save, field):
    limit = csv.field_size_limit()
    data = read_dataset(save(f"x,note,y\n1,{field},1\n2,b,2\n3,c,3\n"), "y")
    assert data.target.tolist() == [1, 2, 3]
    assert len(data.features["note"][0]) >= 200_000
    assert csv.field_size_limit() == limit
