from contextlib import closing

from sparring.storage.journal import Journal, cut_back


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
