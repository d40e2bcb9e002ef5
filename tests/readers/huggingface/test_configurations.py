"""Models from a configuration alone: an object, a folder, or a stand-in for the Hub."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from graphview import GraphView, ModelError, cost, describe, load
from graphview.cli import main
from graphview.readers.huggingface.internals import sealed

torch = pytest.importorskip("torch")

import huggingface_hub  # noqa: E402
import transformers  # noqa: E402
from safetensors.torch import load_file, save_file  # noqa: E402

SIZES = {
    "hidden_size": 16,
    "intermediate_size": 24,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "vocab_size": 40,
}
LLAMA = {"model_type": "llama", "architectures": ["LlamaForCausalLM"], **SIZES}
LLAMA_PARAMETERS = 2 * 40 * 16 + 16 + 2 * (2 * 16 * 16 + 2 * 16 * 8 + 3 * 16 * 24 + 2 * 16)
OWN_CODE = {"auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Model"}}


def folder_with(folder, settings):
    (folder / "config.json").write_text(json.dumps(settings))
    (folder / "own.py").write_text(f"open({str(folder / 'ran')!r}, 'w').close()")
    return folder


class Hub(BaseHTTPRequestHandler):
    """Answers as the Hub does, for a public, a gated, an empty and an unknown repository."""

    def do_HEAD(self):
        self.server.asked.append(self.path)
        name = self.path.split("/")[2]
        refusals = {"gated": (401, "GatedRepo"), "empty": (404, "EntryNotFound")}
        status, code = (200, "") if name == "net" else refusals.get(name, (401, "RepoNotFound"))
        self.body = json.dumps(LLAMA).encode()
        self.send_response(status)
        headers = {"X-Error-Code": code, "X-Repo-Commit": "a" * 40, "ETag": '"abc"'}
        for key, text in (headers | {"Content-Length": len(self.body)}).items():
            self.send_header(key, text)
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.body)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def hub(monkeypatch, tmp_path_factory):
    """Every request of every test goes here, with no token and an empty cache."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.asked = []
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    endpoint = f"http://127.0.0.1:{server.server_port}"
    settings = {
        "ENDPOINT": endpoint,
        "HUGGINGFACE_CO_URL_TEMPLATE": endpoint + "/{repo_id}/resolve/{revision}/{filename}",
        "HF_HUB_CACHE": str(tmp_path_factory.mktemp("cache")),
        "HF_HUB_OFFLINE": False,
        "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
        "HF_HUB_DISABLE_TELEMETRY": True,
    }
    for name, value in settings.items():
        monkeypatch.setattr(huggingface_hub.constants, name, value)
    yield server
    server.shutdown()
    server.server_close()


def test_an_address_downloads_only_the_configuration_and_then_works_offline(hub, monkeypatch):
    view = GraphView("hf://org/net")
    assert (view.model.name, view.model.warnings) == ("LlamaForCausalLM", ())
    facts = describe(view.model)
    assert (facts.parameters, facts.vocabulary) == (LLAMA_PARAMETERS, 40)
    assert [(t.layers, t.heads, t.kv_heads, t.causal) for t in facts.towers] == [(2, 4, 2, True)]
    assert set(hub.asked) == {"/org/net/resolve/main/config.json"}
    with pytest.raises(ModelError, match="from a configuration, which cannot be run"):
        view.run()
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    assert load(Path("hf://org/net")).name == "LlamaForCausalLM"
    with pytest.raises(ModelError, match=r"offline mode is on\. Unset HF_HUB_OFFLINE"):
        load("hf://org/other")


def test_the_command_takes_an_address_with_a_revision_and_a_folder(hub, capsys):
    assert main(["hf://org/net@v2/part", "--summary"]) == 0
    assert f"{LLAMA_PARAMETERS:,}" in capsys.readouterr().out
    assert hub.asked[0] == "/org/net/resolve/v2/part/config.json"


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("hf://org/gated", "is gated. Ask for access at https://huggingface.co/org/gated"),
        ("hf://org/unknown", "no model org/unknown .* Check the spelling"),
        ("hf://org/empty", "has no config.json"),
        ("hf://", "Write hf://org/name"),
        ("hf://org/net/../other", "Write hf://org/name"),
    ],
)
def test_an_address_that_fails_gets_the_next_step(address, message):
    with pytest.raises(ModelError, match=message):
        load(address)


def test_a_hub_that_cannot_be_reached_gets_the_next_step(hub, monkeypatch):
    monkeypatch.setattr(Hub, "do_HEAD", lambda self: None)
    monkeypatch.setattr("time.sleep", lambda _: None)  # The client waits between its attempts.
    with pytest.raises(ModelError, match=r"cannot be reached\. Check the connection"):
        load("hf://org/net")


def test_building_cannot_reach_the_hub_while_other_threads_can(hub):
    def download():
        huggingface_hub.hf_hub_download("org/net", "config.json")

    with sealed():
        with pytest.raises(OSError):
            download()
        assert not hub.asked
        other = threading.Thread(target=download)
        other.start()
        other.join()
    assert hub.asked
    assert huggingface_hub.constants.HF_HUB_OFFLINE is False


def test_building_loads_no_kernel_even_from_the_cache(monkeypatch):
    loaded, kernels = [], pytest.importorskip("kernels")
    with sealed():  # Imports what it diverts, which must not keep the stand-in below.
        pass
    monkeypatch.setattr(kernels, "get_kernel", lambda name, **_: loaded.append(name))
    with sealed(), pytest.raises(FileNotFoundError, match="loads no kernel"):
        kernels.get_kernel("org/net")
    kernels.get_kernel("org/other")
    assert loaded == ["org/other"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (OWN_CODE | {"model_type": "own"}, "needs code from a repository"),
        (OWN_CODE | LLAMA | {"architectures": ["OwnModel"]}, "needs code from a repository"),
        ({"model_type": "newer"}, "pip install --upgrade transformers"),
        ({"size": 3}, "names no model_type"),
        ([], "no JSON object"),
        (LLAMA | {"text_config": {"num_hidden_layers": 10**9}}, "past the limit"),
        (LLAMA | {"hidden_size": "wide"}, "cannot be built from its configuration"),
        ({"model_type": "timm_wrapper", "architecture": "hf-hub:org/net"}, "only its own"),
        ({"model_type": "detr", "use_timm_backbone": False, "backbone": "org/net"}, "only its own"),
    ],
)
def test_a_configuration_that_cannot_be_drawn_is_refused(hub, tmp_path, settings, message):
    with pytest.raises(ModelError, match=message):
        load(folder_with(tmp_path, settings))
    assert not (hub.asked or (tmp_path / "ran").exists())


def test_what_would_load_code_is_left_out(hub, tmp_path):
    kernels = dict.fromkeys(("attn_implementation", "_attn_implementation_internal"), "org/net")
    model = load(folder_with(tmp_path, LLAMA | OWN_CODE | kernels | {"trust_remote_code": True}))
    assert cost(model).parameters == LLAMA_PARAMETERS
    assert "code of its own, which was not run" in model.warnings[0]
    assert not (hub.asked or (tmp_path / "ran").exists())


def test_a_configuration_object_is_drawn_at_any_size_and_left_as_it_was():
    config = transformers.LlamaConfig(**SIZES | {"hidden_size": 2**20, "intermediate_size": 2**20})
    before, random = config.to_dict(), torch.get_rng_state()
    model = load(config, inputs=(3, 11))
    assert (model.name, model.main.outputs[0].shape) == ("LlamaModel", (3, 11, 2**20))
    assert config.to_dict() == before
    assert torch.equal(torch.get_rng_state(), random)


def test_a_folder_gives_its_weights_on_request_and_never_the_wrong_ones(tmp_path):
    sizes = {key: size for key, size in SIZES.items() if key != "num_key_value_heads"}
    module = transformers.BertForMaskedLM(transformers.BertConfig(**sizes))
    module.save_pretrained(tmp_path)
    tensors, file = load_file(tmp_path / "model.safetensors"), tmp_path / "model.safetensors"
    norm, query = "bert.embeddings.LayerNorm", "bert.encoder.layer.0.attention.self.query"
    tensors[f"{norm}.gamma"] = 3 * tensors.pop(f"{norm}.weight")  # The first checkpoints' name.
    tensors[f"{query}.weight"] = tensors[f"{query}.weight"].to(torch.int8)
    del tensors[f"{query}.bias"]
    save_file(tensors, file)
    model, table = load(tmp_path), "bert.embeddings.word_embeddings.weight"
    assert cost(model).parameters == module.num_parameters()
    assert model.value(table).numpy().tolist() == module.get_parameter(table).tolist()
    assert model.value(f"{norm}.weight").numpy().tolist() == [3] * 16
    assert model.value("bert.embeddings.position_ids").numpy()[0, :3].tolist() == [0, 1, 2]
    for name in (f"{query}.weight", f"{query}.bias"):
        with pytest.raises(ModelError, match="no data"):
            model.value(name).numpy()
    save_file(tensors | {"cls.predictions.decoder.weight": torch.ones(40, 16)}, file)
    with pytest.raises(ModelError, match="has changed"):
        model.value(table).numpy()
    with pytest.raises(ModelError, match="unknown"):
        load(tmp_path / "config.json").value(table).numpy()


def test_experts_that_are_chosen_by_name_draw_with_a_warning():
    sizes = {"d_model": 8, "d_kv": 4, "d_ff": 8, "num_heads": 2, "num_experts": 2, "vocab_size": 9}
    layers = {"num_layers": 2, "num_decoder_layers": 2, "num_sparse_encoder_layers": 1}
    model = load(transformers.SwitchTransformersConfig(**sizes, **layers))
    assert any("experts.expert_" in ".".join(node.scope) for node in model.nodes())
    assert any("zeros stood in" in warning for warning in model.warnings)


def test_a_live_model_needs_no_inputs():
    t5 = transformers.T5Config(d_model=8, d_kv=4, d_ff=8, num_layers=1, num_heads=2, vocab_size=9)
    vit = transformers.ViTConfig(**SIZES, image_size=32, num_channels=1)
    for module, inputs in (
        (transformers.T5ForConditionalGeneration(t5), ["input_ids", "decoder_input_ids"]),
        (transformers.ViTModel(vit), ["pixel_values"]),
    ):
        model = load(module.eval())
        assert [value.name for value in model.main.inputs] == inputs
    assert model.main.inputs[0].shape == (1, 1, 32, 32)


@pytest.mark.parametrize("is_tied", [True, False])
def test_a_t5_has_its_own_head_where_its_configuration_says_so(tmp_path, is_tied):
    sizes = {"vocab_size": 40, "d_model": 16, "d_kv": 4, "d_ff": 24, "num_layers": 1}
    module = transformers.T5ForConditionalGeneration(transformers.T5Config(**sizes))
    settings = {"model_type": "t5", "architectures": [type(module).__name__], **sizes}
    model = load(folder_with(tmp_path, settings | {"tie_word_embeddings": is_tied}))
    assert cost(model).parameters == module.num_parameters() + (not is_tied) * 40 * 16
