from contextlib import closing

from sparring.storage.journal import Journal, checksum_of, cut_back, parse_row, read_lines


def test_appends_are_visible_at_once_and_continue_an_old_file(tmp_path):
    path = tmp_path / "metrics"
    path.write_bytes(b"one\n")
    with closing(Journal(path)) as journal:
        assert journal.sync() == 4
        journal.append(b"two\n")
        assert path.read_bytes() == b"one\ntwo\n"
        assert journal.sync() == 8


def test_cutting_back_loses_nothing(tmp_path):
    path, aside = tmp_path / "metrics", tmp_path / "aside" / "metrics"
    path.write_bytes(b"one\ntwo\n")
    with closing(Journal(path)) as journal:
        cut_back(path, 4, aside)
        journal.append(b"three\n")
        assert journal.sync() == 10
    cut_back(path, 4, aside)
    assert (path.read_bytes(), aside.read_bytes()) == (b"one\n", b"two\nthree\n")


def test_a_short_or_absent_file_is_left_alone(tmp_path):
    (tmp_path / "short").write_bytes(b"one\n")
    for name, length in [("short", 4), ("short", 9), ("absent", 0)]:
        cut_back(tmp_path / name, length, tmp_path / "aside")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"one\n"]


def test_the_checksum_goes_on_from_one_writer_to_the_next(tmp_path):
    path, checksum = tmp_path / "metrics", 0
    for line in (b"one\n", b"two\n"):
        with closing(Journal(path, checksum)) as journal:
            journal.end_line()
            journal.append(line)
            checksum = journal.checksum
    path.write_bytes(b"one\ntwo\nthree\n")
    assert checksum_of(path, 8) == checksum != checksum_of(path, 9)


def test_a_cut_line_is_reported_and_spoils_no_other(tmp_path):
    path, told = tmp_path / "metrics", []
    path.write_bytes(b'{"steps": 1}\n{"ste')
    assert (list(read_lines(path, parse_row, on_damage=told.append)), told) == ([{"steps": 1}], [])
    with closing(Journal(path)) as journal:
        journal.end_line()
        journal.append(b'{"steps": 3}\n')
    assert list(read_lines(path, parse_row, on_damage=told.append)) == [{"steps": 1}, {"steps": 3}]
    assert told == [f"{path} has 1 damaged line, which is left out."]
