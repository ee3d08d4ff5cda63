"""The scanning kernel against the `csv` module, `float` and `datetime`."""

import csv
import io
import random
from datetime import UTC, datetime

import numpy as np
import pytest

from socialcausal._base.compute import SERIAL, Compute
from socialcausal.readers._tables import scanning
from socialcausal.readers._tables.scanning import TextBody, scan


def column(cells, kind):
    return scan(
        TextBody("".join(f"{cell}\n" for cell in cells).encode(), 0, ";", 1, False), [0], kind, SERIAL
    )


def rows_of(found):
    texts = [*found.joined.split("\0")[:-1], ""]
    return [[texts[code] for code in row] for row in found.codes]


@pytest.mark.parametrize("separator", [",", "\t", " "])
def test_whatever_the_kernel_reads_the_csv_module_reads_alike(separator):
    rng, read = random.Random(0), 0
    pieces = ["a", "b", "é", "longer-than-8", '"x y"', '"', '""', " ", "\t", "#", "\n", *[separator] * 4]
    for _ in range(3000):
        data = ("".join(rng.choices(pieces, k=rng.randint(1, 12))) + "\n").encode()
        found = scan(TextBody(data, 0, separator, 2, False), [0, 1], None, SERIAL)
        text = data[: found.offset].decode()
        lines = io.StringIO(text)
        if separator == " ":
            lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
        rows = [[cell.strip() for cell in row] for row in reader]
        assert not any(any(row[2:]) for row in rows)
        assert rows_of(found) == [row[:2] for row in rows if any(row)], data
        assert found.empty_rows == sum(not any(row) for row in rows)
        read += len(found.codes)
    assert read > 300


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_many_labels_on_any_number_of_threads(threads, monkeypatch):
    monkeypatch.setattr(scanning, "MIN_PART_BYTES", 1000)
    monkeypatch.setattr(scanning, "CELLS_PER_SCAN", 999)
    rng = random.Random(1)
    labels = [f"{k}{rng.choice(['', 'x', '-a-long-tail', ',', chr(10) + 'y'])}" for k in range(5000)]
    rows = [[*rng.choices(labels, k=2), str(rng.random())] for _ in range(8000)]
    csv.writer(stream := io.StringIO(), lineterminator="\n").writerows(rows)
    regular = stream.getvalue().encode()
    for data in (regular, regular + b"irregular\n" + regular):
        body = TextBody(data, 0, ",", 3, False)
        found = scan(body, [1, 0], None, Compute(threads))
        assert rows_of(found) == [row[1::-1] for row in rows]
        assert found.joined.split("\0")[:-1] == list(dict.fromkeys(x for row in rows for x in row[1::-1]))
        assert found.offset == len(regular)
        assert scan(body, [2], "number", Compute(threads)).values[:, 0].tolist() == [
            float(row[2]) for row in rows
        ]


def test_numbers_are_correctly_rounded():
    rng = random.Random(2)
    cells = [
        f"{rng.uniform(-1, 1) * 10 ** rng.randint(-9, 20):.{rng.randint(0, 20)}{rng.choice('feE')}}"
        for _ in range(5000)
    ]
    cells += [repr(rng.random()) for _ in range(20_000)]
    # Halfway between two doubles, and beside it.
    cells += [f"{2**52 + k}.{part}" for k in range(9) for part in ("5", "499", "501")]
    cells += ["9999999999999999999", "1.", ".5", "-0", "9007199254740993", "1e999"]
    assert column(cells, "number").values[:, 0].tolist() == list(map(float, cells))
    others = ["-", ".", "1.2.3", "1e", "e5", "0x10", "1 2", "nan", "1,5", "--1", "0.1234567:", "0.123/5678"]
    found = column(others, "number")
    assert np.isnan(found.values).all()
    assert rows_of(found) == [[cell] for cell in others]


@pytest.mark.parametrize("kind", ["time", "zoned time"])
def test_times(kind):
    rng, cells, expected = random.Random(3), [], []
    for _ in range(5000):
        year, *parts = rng.randint(1901, 2099), *(rng.randint(0, top) for top in (13, 32, 24, 60, 60))
        zone = rng.choice(["", "Z", "+05:30", "-11:00"])
        cells.append(
            "{}-{:02}-{:02}T{:02}:{:02}:{:02}".format(year, *parts)
            + rng.choice(["", ".25", ".000001"])
            + zone
        )
        try:
            moment = datetime.fromisoformat(cells[-1] + ("" if zone else "Z"))
        except ValueError:
            moment = None
        fits = moment and bool(zone) == (kind == "zoned time") and parts[2] < 24
        expected.append((moment - datetime(1970, 1, 1, tzinfo=UTC)) / datetime.resolution if fits else np.nan)
    np.testing.assert_array_equal(column(cells, kind).values[:, 0], expected)
