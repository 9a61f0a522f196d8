"""run --shapes, with files as spreadsheets save them."""

import pytest

CLEAN = "m,n,k\n1,8,1024\n3,16,32\n"
RUN = ("run", 1, "--shapes", "shapes.csv")

SAME_AS_CLEAN = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "aligned columns": "m   n     k\n1   8  1024\n3  16    32\n",
    "byte-order mark": "\ufeff" + CLEAN,
    "UTF-16": CLEAN.encode("utf-16"),
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "upper case": CLEAN.upper(),
    "blank rows": "\nm,n,k\n\n1,8,1024\n,,\n3,16,32\n,,\n",
    "title": "Shapes of m, n and k,,\n" + CLEAN,
    "Excel's hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "comments": "# m,n,k\n1,8,1024\n# 2,8,16\n3,16,32\n",
    "other columns": 'note,K,m,n\n"up, ""gate""\nproj",1024,1,8\n,32,3,16\n',
    "Latin-1 note": "m,n,k,Gr\xf6\xdfe\n1,8,1024,\xe9\n3,16,32,\n".encode("latin-1"),
    "quotes and spaces": '"m", "n", "k"\n"1", 8 ,"1,024"\n3,16,32\n',
    "decimals": "m;n;k\n1,00;8.0;1.024,00\n3;16;3.2E+01\n",
    "exponents": "m,n,k\n1E+00,8,1.024E+03\n3,16,32\n",
    "total": "name,m,n,k\nup,1,8,1024\ndown,3,16,32\nTotal,4,24,1056\n",
    "all at once": "\ufeffMy shapes;;\r\n;;\r\nM;N;K\r\n1;8;1024\r\n\r\n3;16;32\r\n",
}


@pytest.fixture
def write(tmp_path):
    def write_shapes(content):
        data = content.encode() if isinstance(content, str) else content
        (tmp_path / "shapes.csv").write_bytes(data)

    return write_shapes


@pytest.mark.parametrize("form", SAME_AS_CLEAN)
def test_every_form_reads_the_same(stepgemm, write, form):
    write(SAME_AS_CLEAN[form])
    run = stepgemm.json(*RUN)
    assert [(one["m"], one["n"], one["k"]) for one in run["results"]] == [(1, 8, 1024), (3, 16, 32)]
    assert run["passed"] is True
    assert run["relative_error"] == max(one["relative_error"] for one in run["results"])


@pytest.mark.parametrize("command", ["run", "bench"])
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no line names the columns m, n and k"),
        ("m,n\n1,8\n", "no line names the columns m, n and k"),
        ("m,n,k\n", "no shape below the header"),
        ("m,n,k,M\n1,8,16,2\n", "two columns named m"),
        (CLEAN + "1,8", "line 4: it has no value for k"),
        (CLEAN + "1,12,16\n", "line 4: bad shape 1x12x16"),
        (CLEAN + "1.5,8,16\n", "line 4: '1.5'"),
        (CLEAN + "1,8,4.10E+03\n", "line 4: '4.10E+03'"),
        (CLEAN + "#REF!,8,16\n", "line 4: '#REF!'"),
        (CLEAN + "2.000,8,16\n", "may mean 2 or 2000"),
        (CLEAN + "1,8,16,384\n", "line 4: it has 4 cells"),
        (CLEAN + '1,8,"16\n', "quote is never closed"),
        pytest.param(CLEAN + "\n" * 2**20, "more than 1 MiB", id="huge"),
        (b"PK\3\4", "save the sheet as CSV"),
    ],
)
def test_a_bad_file_runs_nothing(stepgemm, write, command, content, cause):
    write(content)
    message = stepgemm.refuses(command, *RUN[1:])
    assert "shapes.csv" in message
    assert cause in message


def test_a_last_shape_above_the_limit_runs_nothing(stepgemm, write):
    write(CLEAN + "4096,4096,4096\n")
    assert "4096x4096x4096 is too large for the emulator" in stepgemm.refuses(*RUN)


def test_a_missing_file(stepgemm):
    assert "shapes.csv: No such file" in stepgemm.refuses(*RUN)
