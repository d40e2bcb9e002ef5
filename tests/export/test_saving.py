import os
import shutil
import stat
from pathlib import Path

import pytest
from support.hub_cache import contents
from support.sample_models import crossed_calls, two_blocks

from graphview import GraphView, ModelError, load
from graphview.cli import main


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


DUMPS = Path(__file__).parents[1] / "readers"


@pytest.mark.parametrize("sample", ["webdnn/samples/webgl.dot", "nncase/samples/conv_markers.dot"])
def test_the_dump_on_view_is_never_replaced(tmp_path, sample, capsys):
    dump, alias = Path(shutil.copy(DUMPS / sample, tmp_path)), tmp_path / "alias.dot"
    alias.symlink_to(dump)
    for source, target in [
        (dump, dump),
        (dump, alias),
        (alias, dump),
        ([two_blocks(), dump], dump),
    ]:
        with pytest.raises(ModelError, match="on view"):
            GraphView(source).save(target)
    focus = load(dump).main.nodes[-1].id
    for options in ([], ["--focus", focus]):
        assert main([str(dump), "-o", str(dump), *options]) == 1
        assert "on view" in capsys.readouterr().err
    assert dump.read_bytes() == (DUMPS / sample).read_bytes()


def test_a_folder_of_dumps_keeps_its_files_and_takes_drawings(tmp_path):
    shutil.copy(DUMPS / "nncase/samples/conv_markers.il", tmp_path / "main.il")
    shutil.copy(DUMPS / "nncase/samples/conv_markers.dot", tmp_path / "main.dot")
    view = GraphView(tmp_path)
    with pytest.raises(ModelError, match="did not draw"):
        view.save(tmp_path / "main.dot")
    view.save(tmp_path / "drawing.dot")
    view.save(tmp_path / "drawing.dot")


def test_a_link_to_another_kind_of_file_is_replaced_and_not_followed(view, tmp_path):
    (blob := tmp_path / "0a1b").write_text("kept")
    (tmp_path / "model.dot").symlink_to(blob)
    view.save(tmp_path / "model.dot")
    assert blob.read_text() == "kept"
    assert (tmp_path / "model.dot").read_text().startswith("digraph")


def test_split_files_replace_only_drawings_and_all_or_none(tmp_path, monkeypatch):
    view, path = GraphView(crossed_calls()), tmp_path / "model.dot"
    view.save(path, split=True)
    side_file = next(file for file in tmp_path.iterdir() if file != path)
    before, rename = contents(tmp_path), Path.replace

    def fail_at_the_end(source, target):
        if target == path:
            raise OSError("No space left")
        return rename(source, target)

    view.direction = "right"
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", fail_at_the_end)
        with pytest.raises(OSError, match="No space"):
            view.save(path, split=True)
    assert contents(tmp_path) == before
    view.save(path, split=True)
    assert contents(tmp_path).keys() == before.keys()
    assert side_file.read_bytes() != before[side_file]
    side_file.write_text("digraph mine {}")
    with pytest.raises(ModelError, match="did not draw"):
        view.save(path, split=True)
