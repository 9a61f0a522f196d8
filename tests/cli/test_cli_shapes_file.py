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
    "UTF-16, big-endian": CLEAN.encode("utf-16-be"),
    "UTF-16 without a mark": CLEAN.replace("1024", "1\u202f024").encode("utf-16-le"),
    "UTF-16 with an emoji": "x,m,n,k\n\U0001f600,1,8,1024\n,3,16,32".encode("utf-16"),
    "kept as text": 'm,n,k\n="1",\'8,="1,024"\n3,16,32\n',
    "labels with #": "case,m,n,k\n#1,1,8,1024\n#down,3,16,32\n",
    "numbered with #": "#;m;n;k\n# 1;1;8;1024\n# a remark\n#2;3;16;32\n",
    "commented out": "m,n,k\n#2,8,16\n1,8,1024\n####\n# was 2,8,16\n3,16,32\n",
    "labels m, n and k": "m,n,k,a,b,d\n1,8,1024,k,k,n\n3,16,32,k,n,m\n",
    "a second table": "m,n,k\n1,8,1024\n\nk,n,m\n32,16,3\n",
    "subtotals": "x,m,n,k\na,1,8,1024\nSubtotal,1,8,1024\nb,3,16,32\nTotal,4,24,1056\nTotals,4\n",
    "remarks past the header": "m,n,k,note\n1,8,1024,up, gate\n3,16,32,,# small\n",
    "a delimiter at the end": "m,n,k,us\n1,8,1024,7,\n3,16,32,9,\n",
    "aligned, with a note or none": "x m n k note\nup 1 8 1024\ndown 3 16 32 small\n",
    "inches": 'm,n,k,note\n1,8,1024,5" wide\n3,16,32,7" wide\n',
    "a quote after a comma": 'note;m;n;k\n"up,";1;8;1024\nx;3;16;32\n',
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
        ("m,n,k,layer\n1,024,512,256,qkv\n", "line 2: it has 5 cells, and the header has 4"),
        ("m,n,k,layer\n2,112,512,256,\n", "'2,112' may be one number or two cells"),
        ("m,n,k,layer\n1,024,512,256\n", "'1,024' may be one number or two cells"),
        ("m,n,k,us\n2,112,512,256,3.5\n", "it has 5 cells"),
        ("m n k layer\n2 112 512 256 qkv\n", "it has 5 cells"),
        ("layer,m,n,k,note\nblock 1,2,16,64,128,x\n", "it has 6 cells"),
        ("id m n k batch\n   16 64 128 16\n", "it has 4 cells, and the header has 5"),
        ("m,n,k,groups\n8,64,128,3,0,5\n", "it has 6 cells"),
        ("case,m,n,k\n#1,16,64,12x\nb,8,64,128\n", "line 2: '12x'"),
        (CLEAN + "#NV,8,16\n", "line 4: '#NV'"),
        (CLEAN + "####,8,16\n", "line 4: '####'"),
        (CLEAN + "#N/A,#N/A,#N/A\n", "line 4: '#N/A'"),
        (CLEAN + "# m,k,n\n1,16,32\n", "line 4: it may be a comment or a new header"),
        ("2,8,16\n" + CLEAN, "line 1: it holds a shape, but is above the header"),
        ("m;n;k\n2;8;16\n" + CLEAN, "line 3: 'm,n,k'"),
        ("x,m,n,k\na,1,8,16\ntotal,2,8,16\n", "line 3: it is labelled as a total"),
        ('m,n,k,note\n1,8,16,"\n2,8,16,"\n', "line 2: a quote opens a cell that swallows"),
        ('x,m,n,k\n"a,1,8,16\n"b,2,8,16\n', "line 2: a quote opens a cell that swallows"),
        ('m,n,k,groups\n"2,048",64,128,"1,024"\n', "the groups '1,024' are ambiguous"),
        ('m,n,k,groups\n2048,64,128,"1,280 5"\n', "are ambiguous"),
        ("m;n;k;groups\n2\u00a0048;64;128;1\u00a0280\n", "are ambiguous"),
        ("m;n;k;groups\n8,0;64,0;128,0;5,0\n", "are ambiguous"),
        ("m,n,k,groups\n2048,64,128,1 024\n", "1 and 024 may be one number or two groups"),
        pytest.param(CLEAN + "\n" * 2**20, "more than 1 MiB", id="huge"),
        (b"PK\3\4", "save the sheet as CSV"),
    ],
)
def test_a_bad_file_runs_nothing(stepgemm, write, command, content, cause):
    write(content)
    message = stepgemm.refuses(command, *RUN[1:])
    assert "shapes.csv" in message
    assert cause in message


@pytest.mark.parametrize(
    ("cells", "groups", "alignment"),
    [
        ("1 200,", [1, 200], 128),
        ('"1,200",', [1, 200], 128),  # no group can have 1200 rows
        ('"3,0",', [3, 0], 128),
        ('"3, 0, 5",64', [3, 0, 5], 64),
        ("5.0,64.0", [5], 64),
    ],
)
def test_groups(stepgemm, write, cells, groups, alignment):
    write(f"m,n,k,groups,alignment\n200,8,16,{cells}\n")
    (result,) = stepgemm.json("run", 14, *RUN[2:])["results"]
    assert (result["groups"], result["alignment"]) == (groups, alignment)


def test_a_comment_that_holds_a_shape_is_named(stepgemm, write):
    write("case,m,n,k\n# old,2,8,16\nnew,1,8,16\n")
    result = stepgemm(*RUN)
    assert len(result.stdout.splitlines()) == 1
    assert "line 2 of the shapes is left out" in result.stderr


@pytest.mark.parametrize("options", [("2048x8x16", "--groups", "1,024"), ("2048x8x16:5,1,024",)])
def test_a_separator_of_thousands_in_an_option(stepgemm, options):
    assert "may be one number or two groups" in stepgemm.refuses("run", 14, "--shape", *options)


def test_a_last_shape_above_the_limit_runs_nothing(stepgemm, write):
    write(CLEAN + "4096,4096,4096\n")
    assert "4096x4096x4096 is too large for the emulator" in stepgemm.refuses(*RUN)


def test_a_missing_file(stepgemm):
    assert "shapes.csv: No such file" in stepgemm.refuses(*RUN)
