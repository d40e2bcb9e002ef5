"""Writes the archives beside this file, and what PyTorch itself says that they hold."""

import json
import re
import zipfile
from pathlib import Path

import torch
from torch import nn
from torch._higher_order_ops import while_loop

HERE = Path(__file__).parent


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1d(4), nn.ReLU(inplace=True))
        self.head = nn.Linear(4, 4, bias=False)
        self.head.weight = self.stem[0].weight
        self.turned = nn.Parameter(torch.arange(12.0).reshape(3, 4).bfloat16().t())

    def forward(self, x):
        h = self.head(self.stem(x))
        left, right = h.split(2, dim=1)
        h = torch.cond(h.sum() > 0, lambda v: v.sin(), lambda v: 1 - v.cos(), (left * right,))
        start = torch.zeros((), dtype=torch.int64)
        _, h = while_loop(lambda i, v: i < 3, lambda i, v: (i + 1, v * 2), (start, h))
        with torch.no_grad():
            side = x.bfloat16() @ self.turned
        both = torch.ones(2, 2)
        both[0] = h[1]
        return torch.cat([h, h @ both]).reshape(x.shape[0] * 4), side


def main():
    torch.manual_seed(0)
    net, path = Net().eval(), HERE / "net.pt2"
    shapes = {"x": {0: torch.export.Dim("batch", min=2)}}
    program = torch.export.export(net, (torch.ones(5, 4),), dynamic_shapes=shapes)
    torch.export.save(program, path)
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in members.items():
            if name.endswith("models/model.json"):  # Keeps this machine's folders out.
                data = re.sub(rb'File \\"[^"]*?/(torch/|make_archives)', rb'File \\"\1', data)
                archive.writestr(name, data, zipfile.ZIP_DEFLATED)
            else:
                archive.writestr(name, data)
    graphs = [m.graph for m in program.graph_module.modules()]
    calls = [str(n.target) for g in graphs for n in g.nodes if n.op == "call_function"]
    truth = {
        "operators": sum("getitem" not in call for call in calls),
        "parameters": sum(p.numel() for p in net.parameters()),
        "weights": {name: p.float().tolist() for name, p in net.named_parameters()},
    }
    (HERE / "net.json").write_text(json.dumps(truth) + "\n")


if __name__ == "__main__":
    main()
