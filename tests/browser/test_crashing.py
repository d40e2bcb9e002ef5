"""A model that crashes in JupyterLab, and its fix."""

from playwright.sync_api import expect

LENET = """import torch
import torch.nn.functional as F
from torch import nn
from graphview import GraphView

class Net(nn.Module):
    def __init__(self, features):
        super().__init__()
        self.conv1, self.conv2 = nn.Conv2d(3, 6, 5), nn.Conv2d(6, 16, 5)
        self.fc1, self.fc2 = nn.Linear(features, 120), nn.Linear(120, 84)
        self.fc3 = nn.Linear(84, 10)

    def forward(self, x):
        x = F.max_pool2d(F.relu(self.conv1(x)), 2)
        x = F.max_pool2d(F.relu(self.conv2(x)), 2)
        x = torch.flatten(x, 1)
        x = F.relu(self.fc1(x))
        x = F.relu(self.fc2(x))
        return self.fc3(x)

view = GraphView(Net(400), inputs=torch.randn(4, 3, 36, 36))
view"""


def test_a_crash_and_its_fix(notebook):
    view = notebook.show(LENET)
    bar, inspector = view.get_by_label("Run", exact=True), view.get_by_label("Inspector")
    failed, spare = view.locator(".gv-failed"), view.locator('[aria-label^="fc3,"]')
    expect(bar).to_contain_text("fc1 expects 400 features and got 576.")
    expect(failed).to_have_attribute("aria-selected", "true")
    expect(view.locator(".gv-refused")).to_have_count(1)
    expect(view.locator(".gv-refusal")).to_have_text("4×576")
    expect(inspector).to_contain_text("576, which is 16×6×6 from conv2, flattened")
    expect(inspector).to_contain_text("cell 1, line 17")
    expect(inspector.locator('[aria-current="true"]')).to_have_text("17x = F.relu(self.fc1(x))")
    expect(inspector).to_contain_text("mat1 and mat2 shapes cannot be multiplied")
    expect(view).to_contain_text("The call failed, so this is what ran")
    assert spare.bounding_box()["y"] > failed.bounding_box()["y"]

    spare.click()
    expect(inspector).to_contain_text("850 parameters")
    bar.get_by_role("button", name="Go there").click()
    expect(inspector.get_by_role("heading", name="fc1 failed")).to_be_visible()

    notebook.run("view.update(Net(576))")
    expect(bar).to_have_count(0)
    expect(view.locator(".gv-failed, .gv-idle")).to_have_count(0)
    expect(view.locator(".gv-kind-output")).to_contain_text("4,10")
    expect(view).not_to_contain_text("The call failed")
