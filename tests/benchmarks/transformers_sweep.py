"""Draws every causal, masked, sequence-to-sequence and image-classification type of transformers.

Each type's default configuration is made small, and transformers builds and calls it with real
weights. If that works, GraphView must draw the configuration with the same number of parameters.
Each type has a fork of this process, and a time limit. Nothing is downloaded.
"""

import argparse
import inspect
import json
import multiprocessing
import os
import resource
import signal
import sys
import warnings
from collections import Counter
from functools import partial

os.environ["HF_HUB_OFFLINE"] = "1"

import torch
import transformers
from transformers.models.auto import modeling_auto

import graphview
from graphview.scene.opening import first_view
from graphview.scene.scene import Options, Scene

TASKS = {
    "causal": modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES,
    "masked": modeling_auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES,
    "seq2seq": modeling_auto.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES,
    "image": modeling_auto.MODEL_FOR_IMAGE_CLASSIFICATION_MAPPING_NAMES,
}
TARGET = 0.95
MOST_PARAMETERS = 120_000_000
"""A type that stays larger than this is not called, to spare memory and time."""
MOST_BYTES = 12 << 30
DEPTHS = dict.fromkeys(
    """num_hidden_layers num_layers n_layer n_layers encoder_layers decoder_layers depth
    num_encoder_layers num_decoder_layers""".split(),  # noqa: SIM905
    2,
)
WIDTHS = {
    **dict.fromkeys(("hidden_size", "d_model", "n_embd", "emb_dim", "word_embed_proj_dim"), 64),
    **dict.fromkeys(("num_attention_heads", "n_head", "n_heads", "num_heads"), 4),
    **dict.fromkeys(("encoder_attention_heads", "decoder_attention_heads"), 4),
    **dict.fromkeys(("intermediate_size", "ffn_dim", "d_ff", "moe_intermediate_size"), 48),
    **dict.fromkeys(("encoder_ffn_dim", "decoder_ffn_dim", "ffn_hidden_size"), 48),
    **dict.fromkeys(("num_local_experts", "num_experts", "n_routed_experts"), 16),
    **{"num_key_value_heads": 4, "head_dim": 16, "d_kv": 16, "rotary_dim": 8},
}
VOCABULARY = {"vocab_size": 300, "vocab_size_per_layer_input": 300}
# Latent attention, state spaces and shared caches have sizes that must agree with those above.
DEPENDENT = {
    **dict.fromkeys(("qk_rope_head_dim", "qk_nope_head_dim", "v_head_dim", "kv_lora_rank"), 16),
    **dict.fromkeys(("mamba_n_heads", "mamba_num_heads", "linear_num_value_heads"), 8),
    **dict.fromkeys(("mamba_d_head", "mamba_head_dim", "mamba_d_state", "ssm_state_size"), 16),
    **dict.fromkeys(("mamba_n_groups", "n_groups", "n_group", "topk_group", "n_shared_experts"), 1),
    **{"qk_head_dim": 32, "mamba_d_ssm": 128, "mamba_chunk_size": 8, "chunk_size": 8},
    **{"num_experts_per_tok": 2, "moe_topk": 2, "first_k_dense_replace": 1},
    **{"num_kv_shared_layers": 0, "attention_hidden_size": 64, "expand": 1},
    **{"entity_vocab_size": 100, "num_self_attends_per_block": 2},
}
OPEN_BY_DEFAULT = {
    *("head_dim", "num_key_value_heads", "vocab_size"),
    *("n_routed_experts", "n_shared_experts", "num_experts_per_tok"),
}
"""Some types leave these as None, and cannot be built so."""
# The first that transformers can call is taken.
SIZES = (
    DEPTHS | WIDTHS | VOCABULARY,
    DEPTHS | WIDTHS,
    WIDTHS | VOCABULARY,
    DEPTHS | VOCABULARY,
    {},
    DEPTHS | WIDTHS | VOCABULARY | DEPENDENT,
    WIDTHS | VOCABULARY | DEPENDENT,
)


def shrunk(settings, sizes):
    layers, small = settings.get("num_hidden_layers"), {}
    for key, value in settings.items():
        if isinstance(value, dict) and key.endswith(("config", "encoder", "decoder")):
            value = shrunk(value, sizes)
        elif key in sizes and type(value) is int:
            value = min(value, sizes[key])
        elif key in OPEN_BY_DEFAULT and value is None and DEPENDENT.keys() <= sizes.keys():
            value = sizes[key]
        elif key.endswith("token_id") and type(value) is int and "vocab_size" in sizes:
            value = value if value < sizes["vocab_size"] else 200 + value % 100
        elif isinstance(value, list) and len(value) == layers and "num_hidden_layers" in sizes:
            value = [value[0], value[-1]]
        small[key] = value
    return small


def inputs_for(module, task):
    """Written apart from GraphView's own guess, which is part of what is measured."""
    takes = inspect.signature(module.forward).parameters
    if task == "image" and module.main_input_name != "input_ids":
        config = getattr(module.config, "vision_config", module.config)
        size = getattr(config, "image_size", 224)
        sides = size if isinstance(size, list | tuple) else (size, size)
        return {module.main_input_name: torch.rand(1, getattr(config, "num_channels", 3), *sides)}
    inputs = {"input_ids": torch.arange(3, 11)[None]}
    if "decoder_input_ids" in takes:
        inputs["decoder_input_ids"] = torch.arange(3, 7)[None]
    if "lang_ids" in takes:
        inputs["lang_ids"] = torch.zeros(1, dtype=torch.int64)
    return inputs | ({"use_cache": False} if "use_cache" in takes else {})


def callable_configuration(task, kind, name):
    """A small configuration that transformers can call, and its number of parameters."""
    model_class, usual = getattr(transformers, name), transformers.AutoConfig.for_model(kind)
    cause = "it stays too large"
    for sizes in SIZES:
        try:
            settings = shrunk(usual.to_dict(), sizes) | {"architectures": [name]}
            config = type(usual).from_dict(settings)
            # As the `Auto` classes do, a model of text alone gets that part of a configuration.
            is_part = type(config.get_text_config()) is model_class.config_class
            own = config.get_text_config() if is_part else config
            with torch.device("meta"):
                if model_class(own).num_parameters() > MOST_PARAMETERS:
                    continue
            module = model_class(own).eval()
            with torch.no_grad():
                module(**inputs_for(module, task))
            return config, sum(weight.numel() for weight in module.parameters())
        except Exception as error:
            cause = repr(error)
    raise ValueError(cause)


def outcome(seconds, case):
    def expire(*_):
        raise SystemExit(f"over {seconds} s")

    signal.signal(signal.SIGPROF, expire)
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))
    verdict = "not callable"
    try:
        signal.setitimer(signal.ITIMER_PROF, seconds)
        config, parameters = callable_configuration(*case)
        verdict = "wrong"
        signal.setitimer(signal.ITIMER_PROF, seconds)
        model = graphview.load(config)
        first_view(Scene(model, Options()))
        found = graphview.cost(model).parameters
        if (model.name, found) == (case[2], parameters):
            return "right", ""
        return verdict, f"{model.name} with {found} parameters, not {parameters}"
    except (Exception, SystemExit) as error:
        return verdict, " ".join(f"{type(error).__name__}: {error}".split())[:300]
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def forked(function, *arguments):
    """The function's result from a process of its own, which may also die."""
    reader, writer = multiprocessing.Pipe(duplex=False)
    fork = multiprocessing.get_context("fork")
    child = fork.Process(target=lambda: writer.send(function(*arguments)))
    child.start()
    writer.close()
    try:
        return reader.recv()
    except EOFError:
        return "wrong", "the process died"
    finally:
        child.join()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("types", nargs="*", help="only these, such as llama (default: all)")
    parser.add_argument("--seconds", type=int, default=60, help="processor time for each half")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    transformers.logging.set_verbosity(transformers.logging.CRITICAL)
    torch.set_num_threads(1)
    cases = [
        (task, kind, name if isinstance(name, str) else name[0])
        for task, names in TASKS.items()
        for kind, name in names.items()
        if kind in (options.types or [kind])
    ]
    outcome(options.seconds, ("causal", "llama", "LlamaForCausalLM"))  # Imports what all need.
    counts = Counter()
    for case in cases:
        verdict, reason = forked(partial(outcome, options.seconds), case)
        counts[verdict] += 1
        print(*case[:2], verdict, reason, sep="\t", flush=True)
    share = counts["right"] / max(counts["right"] + counts["wrong"], 1)
    print(f"transformers {transformers.__version__}, PyTorch {torch.__version__}:", end=" ")
    print(f"{json.dumps(counts)}, {share:.1%} of the callable types")
    return share < TARGET


if __name__ == "__main__":
    sys.exit(main())
