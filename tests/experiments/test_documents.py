import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sparring.errors import InputError
from sparring.experiments.documents import MAX_BYTES, Document, dump_yaml, parse_assignment, read_document

DATA = {"game": "café // #", "steps": 200000, "ppo": {"epochs": 2}, "bots": ["random", "mcts:100"]}
YAML = """# Léa's run
game: "café // #"
steps: 2e5
ppo:
  epochs: 2  # two
bots:
  - random
  - mcts:100
"""
JSON = """{ // Léa's "run
\t"game":\t"café // #",
\t"steps":2e5, /* over
\tlines: */ "ppo": {
\t\t"epochs": 2,},
\t"bots"
\t: ["random",
\t"mcts:100",],
}"""
ALIAS_BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(20))
SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False)
TEXTS = (
    st.text() | st.text("0123456789._-+exo<: #", max_size=5) | st.sampled_from(["no", "null", "2001-01-01"])
)
VALUES = st.recursive(
    SCALARS | TEXTS, lambda inner: st.lists(inner) | st.dictionaries(TEXTS, inner), max_leaves=8
)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mes expériences")

    def read(content, name="exp.yaml"):
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_document(folder / name)

    return read


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "latin-1"]
)
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_any_way_of_saving_gives_the_same_data_and_lines(read, encoding, newline):
    for text, name in [(YAML, "exp.yaml"), (JSON, "exp.JSON"), (JSON, "exp.txt")]:
        document = read(text.replace("\n", newline).encode(encoding), name)
        assert document.data == DATA
        paths = [["steps"], ["ppo", "epochs"], ["ppo", "absent", "deeper"], ["bots", 1]]
        assert [document.where(path) for path in paths] == [
            f"{document.source}, line {n}" for n in (3, 5, 4, 8)
        ]
        assert document.where(["absent"]) == document.source


@settings(max_examples=100)
@given(st.dictionaries(TEXTS, VALUES, max_size=4), st.sampled_from([None, 2, "\t"]), st.booleans())
def test_written_data_reads_back(read, data, indent, ascii_only):
    assert read(json.dumps(data, indent=indent, ensure_ascii=ascii_only), "exp.json").data == data
    assert list(read(dump_yaml(data)).data.items()) == list(data.items())


@settings(max_examples=300)
@given(
    st.sampled_from([YAML, JSON]),
    st.integers(0, 120),
    st.integers(0, 9),
    st.text("{}[]:,&*!|>%?-'\"\\\n\t /a1"),
)
def test_a_mangled_file_is_read_or_refused_but_never_crashes(read, text, start, length, insert):
    with suppress(InputError):
        assert isinstance(read(text[:start] + insert + text[start + length :]).data, dict)


def test_no_break_spaces_may_lay_a_file_out(read):
    assert read("a:\n\xa0 b:\xa01\nc:\n-\xa0x\xa0y").data == {"a": {"b": 1}, "c": ["x\xa0y"]}


def test_aliases_and_merges_are_expanded_into_copies(read):
    document = read("a: &a {x: 1, y: [2]}\nb: *a\nc:\n  <<: *a\n  x: 3\n---\n").with_override(
        "b.y.0", 9, "flag"
    )
    assert document.data == {"a": {"x": 1, "y": [2]}, "b": {"x": 1, "y": [9]}, "c": {"x": 3, "y": [2]}}


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.yaml", "a: 1\nb: 2\na: 3", "line 3: 'a' was already given on line 1"),
        ("a.json", '{"p": {"a": 1,\n"a": 1}}', "line 2: 'a' was already given on line 1"),
        ("a.yaml", "sweep: 1\nSweep: 2", "line 2: 'Sweep' is the same setting as 'sweep'"),
        ("a.yaml", "a: [1,024, 64]", "line 1: the comma before 024 parts two values"),
        ("a.json", '{"a": [0,05]}', "line 1: the comma before 05 parts two values"),
        ("a.yaml", "// mine\na: 1", "a comment starts with #"),
        ("a.json", r'{"a": "C:\Users"}', "each backslash twice"),
        ("a.yaml", "a:\n\tb: 1", "line 2: .*spaces in place of tabs"),
        ("a.yaml", "```yaml\na: 1\n```", "line 1: .*Remove the code fence"),
        ("a.yaml", "a: [1,\nb: 2\nc", "line 3: not valid YAML.*from line 1 on"),
        ("a.json", '{"a": 1\n"b": 2}', "line [12]: .*commas"),
        ("a.json", '{"a": [1 2]}', "line 1: '1 2' is no JSON value"),
        ("a.json", '{"a": }', "a value is missing"),
        ("a.yaml", "a: 1\n---\nb: 2", "line 3: a second document"),
        ("a.yaml", "a: !!python/name:math.pi", "tags"),
        ("a.yaml", "a: &a [*a]", "no complete value"),
        ("a.yaml", "[a]: 1", "plain name"),
        ("a.yaml", "<<: 1", "merges sections"),
        ("a.yaml", "# nothing", "keys with values"),
        ("a.yaml", "- a", "keys with values"),
        ("a.yaml", b"\x89PNG\r\n\x1a\n\0\0", "not a text file"),
        ("a.yaml", "#" * (MAX_BYTES + 1), "limit of 256 KiB"),
        ("a.json", "[" * 100_000, "limit of 32 levels"),
        ("a.yaml", "- " * 100_000, "limit of 32 levels"),
        ("a.yaml", "a0: &a0 1\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(99)), "32 levels"),
        ("a.yaml", f"a: &a {'x' * 9000}\nb: [{'*a, ' * 9000}]", "limit of 20,000 values"),
        ("a.yaml", ALIAS_BOMB, "limit of 20,000 values"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_a_bad_file_gets_one_line(read, name, content, words):
    with pytest.raises(InputError, match=rf"\A.*{name}.*{words}.*\Z"):
        read(content, name)


def test_a_missing_file_and_a_folder_are_named(tmp_path):
    with pytest.raises(InputError, match="There is no file"):
        read_document(tmp_path / "absent.yaml")
    with pytest.raises(InputError, match="is a folder"):
        read_document(tmp_path)
    for impossible in ("a" * 300, "a\0"):
        with pytest.raises(InputError):
            read_document(tmp_path / impossible)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *[
            ("1e-4", 1e-4),
            ("2_000", 2000),
            ("010", "010"),
            ("2M", "2M"),
            ("no", "no"),
            ("True", True),
            ("", None),
        ],
        *[("'3'", "3"), ("[64, 64]", [64, 64]), ("{kind: a}", {"kind": "a"}), ("x:y(n=3)", "x:y(n=3)")],
    ],
)
def test_an_assignment_is_read_as_yaml(text, value):
    assert repr(parse_assignment(f"a.b={text}")) == repr(("a.b", value))


@pytest.mark.parametrize("text", ["a", "=3", "a=[1"])
def test_a_bad_assignment_is_refused(text):
    with pytest.raises(InputError):
        parse_assignment(text)


def overridden(data, *assignments):
    document = Document.from_data(data, "preset")
    for assignment in assignments:
        document = document.with_override(*parse_assignment(assignment), f"--set {assignment}")
    return document.data


@pytest.mark.parametrize(
    ("data", "assignments", "expected"),
    [
        ({}, ["a.b.c=1"], {"a": {"b": {"c": 1}}}),
        ({"s": ({"x": 1}, {"x": 2})}, ["s.1.x=3"], {"s": [{"x": 1}, {"x": 3}]}),
        (
            {"game": "go"},
            ["game.args.n=1", "game.args.N=2"],
            {"game": {"name": "go", "args": {"n": 1, "N": 2}}},
        ),
        ({"m": "window"}, ["m.size=3"], {"m": {"kind": "window", "size": 3}}),
        ({"PPO": {"clip-range": 1}}, ["ppo.clip_range=2"], {"PPO": {"clip-range": 2}}),
        ({"m": {"kind": "a", "x": 1}}, ["m.kind=A"], {"m": {"kind": "A", "x": 1}}),
        ({"m": {"kind": "a", "x": 1}}, ["m.y=2", "m.kind=b"], {"m": {"kind": "b", "y": 2}}),
        ({"m": {"kind": "a", "x": 1}}, ["m.kind=b", "m.y=2"], {"m": {"kind": "b", "y": 2}}),
    ],
)
def test_overrides(data, assignments, expected):
    assert overridden(data, *assignments) == expected


@pytest.mark.parametrize(
    ("assignment", "words"),
    [("s.2=0", "list of 1"), ("s.kind=0", "list of 1"), ("n.x=0", "single"), ("a..b=0", "dots")],
)
def test_an_override_that_fits_nowhere_is_refused(assignment, words):
    with pytest.raises(InputError, match=f"--set {assignment}: .*{words}"):
        overridden({"s": [1], "n": 3}, assignment)


def test_an_override_is_blamed_for_its_own_keys_only(read):
    original = read(YAML)
    document = original.with_override("ppo.clip", 1, "--set ppo.clip=1").with_override(
        "bots", ["a"], "--bots"
    )
    assert document.where(["ppo", "clip"]) == "--set ppo.clip=1"
    assert document.where(["bots", 0]) == "--bots"
    assert document.where(["ppo", "epochs"]).endswith("line 5")
    assert original.data == DATA


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("příliš žluťoučký", "cp1250"),
        ("игра для двоих", "cp1251"),
        ("ゲームの設定", "cp932"),
        ("règles", "cp1252"),
    ],
)
def test_the_windows_encodings_of_other_countries_are_read(read, name, encoding):
    assert read(f"game: {name}.csv\n".encode(encoding)).data == {"game": f"{name}.csv"}


def test_a_long_list_is_not_blamed_on_aliases(read, monkeypatch):
    monkeypatch.setattr("sparring.experiments.parsing.MAX_VALUES", 50)
    with pytest.raises(InputError, match="line 1: this passes the limit of 50 values"):
        read(f"sizes: {[*range(60)]}")
