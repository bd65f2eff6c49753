import pytest

from pgrecall.base.whole_files import read_json, replacing, write_json


def test_a_failure_half_way_leaves_the_old_file_and_no_draft(tmp_path):
    write_json(path := tmp_path / "state" / "a.json", {"n": 1})
    with pytest.raises(KeyboardInterrupt), replacing(path) as file:
        file.write(b'{"n":')
        raise KeyboardInterrupt
    assert read_json(path) == {"n": 1} and [*path.parent.iterdir()] == [path]


@pytest.mark.parametrize(("keep_access", "mode"), [(True, 0o664), (False, 0o600)])
def test_a_link_stays_a_link(tmp_path, keep_access, mode):
    (target := tmp_path / "target").write_text("old")
    target.chmod(0o664)
    (link := tmp_path / "link").symlink_to(target)
    with replacing(link, keep_access=keep_access) as file:
        file.write(b"new")
    assert link.is_symlink() and (target.read_text(), target.stat().st_mode & 0o777) == ("new", mode)
