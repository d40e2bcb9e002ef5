import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import onnx
import pytest
from support.networks import Network, ones, transformer

from graphview.cli import main


@pytest.fixture
def model(tmp_path):
    onnx.save(transformer(3), tmp_path / "my model.onnx")
    return str(tmp_path / "my model.onnx")


def test_the_summary_lists_a_stack_once_and_counts_parameters(model, capsys):
    assert main([model, "--summary"]) == 0
    out, err = capsys.readouterr()
    layer = 4 * (64 + 8) + (128 + 16) + (128 + 8) + 2 * 16
    assert re.search(rf"^layer ×3 +stack +B×T×8 +{3 * layer:,}$", out, re.M)
    assert re.search(rf"^└─ layer.0 \(the first\) +block +B×T×8 +{layer}$", out, re.M)
    assert "layer.1" not in out
    assert f"Parameters in the model: {72 + 3 * layer + 16 + 27:,}" in out
    assert "error" not in err


def test_names_cannot_command_the_terminal(tmp_path, capsys):
    net, name = Network(), "输入\x1b[2J\r\n\x9b\u202e"
    onnx.save(net.finish({name: (1, 8)}, net.op("", "Add", name, ones(8))), tmp_path / "m.onnx")
    assert main([str(tmp_path / "m.onnx"), "--summary"]) == 0
    out = capsys.readouterr().out
    assert r"输入\x1b[2J\r\n\x9b\u202e" in out
    assert out.replace("\n", "").isprintable()


def test_a_model_alone_opens_in_the_browser(model, tmp_path, capsys, monkeypatch):
    opened = []
    monkeypatch.setattr("webbrowser.open", lambda url: opened.append(url) or True)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert main([model, "--direction", "left"]) == 0
    page = Path(capsys.readouterr().out.strip())
    assert opened == [page.as_uri()]
    assert '"direction":"left"' in page.read_text()


def test_a_picture_concentrates_on_the_focus(model, tmp_path):
    assert main([model, "-o", str(tmp_path / "a.dot"), "--focus", "layer.1.attention"]) == 0
    dot = (tmp_path / "a.dot").read_text(encoding="utf-8")
    assert "softmax(Q·Kᵀ / √4) · V" in dot
    assert "embed" not in dot


@pytest.mark.parametrize("named", [True, False])
def test_the_focus_can_be_any_row_of_the_summary(named, tmp_path, capsys):
    onnx.save(transformer(3, named), path := str(tmp_path / "model.onnx"))

    def names(*arguments):
        assert main([path, "--summary", *arguments]) == 0
        rows = re.split("^─+$", capsys.readouterr().out, flags=re.M)[1].strip().splitlines()
        return [row.lstrip("│├└─ ").split("  ")[0] for row in rows]

    *listed, output = names()
    assert names("--focus", output)  # An operator without a name goes by that of its result.
    for name in dict.fromkeys(listed):
        assert names("--focus", name)[0] == name.removesuffix(" (the first)")
    stack = next(name for name in listed if name.endswith(" ×3"))
    assert names("--focus", stack.removesuffix(" ×3"))[0] == stack


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["missing.onnx"], "missing.onnx"),
        (["{}", "-o", "out.jpeg"], ".png"),
        (["{}", "-o", "nowhere/out.html"], "no folder"),
        (["{}", "--summary", "--focus", "layer.1.atention"], "Did you mean"),
        (["{}", "--summary", "--signature", "a"], "Leave --signature out"),
        (["{}", "--depth", "-1"], "0 or more"),
        ([], "MODEL"),
    ],
)
def test_an_error_is_one_line(model, capsys, arguments, expected):
    with pytest.raises(SystemExit) as stopped:
        sys.exit(main([argument.format(model) for argument in arguments]))
    out, err = capsys.readouterr()
    (line,) = [line for line in err.splitlines() if not line.startswith("graphview: warning: ")]
    assert stopped.value.code != 0
    assert line.startswith("graphview: error: ")
    assert expected in line
    assert out == ""


def test_a_closed_pipe_is_quiet(model):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "graphview", model, "--summary"]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert done.returncode == 0
    assert "pipe" not in done.stderr.lower()
