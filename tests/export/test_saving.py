import os
import stat

import pytest
from support.sample_models import two_blocks

from graphview import GraphView


@pytest.fixture(scope="module")
def view():
    return GraphView(two_blocks())


def test_the_suffix_chooses_in_any_case(view, tmp_path):
    view.save(tmp_path / "my model.DOT")
    assert (tmp_path / "my model.DOT").read_text() == view.to_dot().source


def test_mistakes_name_their_cause(view, tmp_path):
    with pytest.raises(ValueError, match=r"\.html, \.svg, \.png, \.pdf, \.dot"):
        view.save(tmp_path / "model.jpg")
    with pytest.raises(FileNotFoundError, match="no folder"):
        view.save(tmp_path / "missing" / "model.svg")
    with pytest.raises(ValueError, match=r"for \.dot"):
        view.save(tmp_path / "model.svg", split=True)
    assert not list(tmp_path.iterdir())


def test_a_failed_save_leaves_the_old_file_alone(view, tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError("No space left")

    path = tmp_path / "model.dot"
    path.write_text("old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        view.save(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_links_and_permissions_survive(view, tmp_path):
    real, link, new = (tmp_path / f"{name}.dot" for name in ("real", "link", "new"))
    real.touch()
    usual = real.stat().st_mode
    real.chmod(0o640)
    link.symlink_to(real)
    view.save(link)
    view.save(new)
    assert link.is_symlink()
    assert real.read_text().startswith("digraph")
    assert stat.S_IMODE(real.stat().st_mode) == 0o640
    assert new.stat().st_mode == usual
