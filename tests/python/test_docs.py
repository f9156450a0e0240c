"""Runs the Python examples of the README and the manual, each page's in order."""

import re
from pathlib import Path

import kgen
import pytest
import torch

ROOT = Path(__file__).parents[2]
README = ROOT / "README.md"
PAGES = [
    page for page in [README, *sorted(ROOT.glob("docs/*.md"))] if "```python" in page.read_text()
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, names = page.read_text(), {}
    if page == README:
        source = (ROOT / "examples/softmax.kir").read_text()
        names = {"kgen": kgen, "torch": torch, "text": source, "model": torch.nn.ReLU()}
    for example in re.finditer(r"```python\n(.*?)```", text, re.DOTALL):
        lines_before = "\n" * text.count("\n", 0, example.start(1))
        exec(compile(lines_before + example[1], page, "exec"), names)
    if page == README:
        assert names["softmax"](torch.zeros(2, 4096))[1, 7] == 1 / 4096
        assert names["model"](torch.tensor([-1.0, 2.0])).tolist() == [0, 2]
