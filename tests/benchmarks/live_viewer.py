"""Prints the processor seconds that one viewer takes for one live model: VIEWER MODEL.

Before them, it prints the megabytes by which the process's peak memory grew.

PyTorch, the model and the viewer are imported before the clock starts, so the time includes what
the viewer imports on first use. The peers stop before layout. GraphView draws a still picture.
"""

import gc
import importlib
import resource
import sys
import time

import torch
import torchvision
import transformers

NARROW = {
    "hidden_size": 128,
    "intermediate_size": 256,
    "num_attention_heads": 4,
    "head_dim": 32,
    "num_key_value_heads": 2,
}
LLAMA_70B = {
    "hidden_size": 8192,
    "intermediate_size": 28672,
    "num_hidden_layers": 80,
    "num_attention_heads": 64,
    "num_key_value_heads": 8,
    "vocab_size": 128256,
    "dtype": "bfloat16",
}
CALLS = {
    "graphview": lambda p, model, x: p.GraphView(model, inputs=x)._repr_mimebundle_(),
    "torchview": lambda p, model, x: p.draw_graph(model, input_data=x, depth=9).visual_graph.source,
    "torchvista": lambda p, model, x: p.trace_model(model, x),
    "torchlens": lambda p, model, x: p.trace(model, x),
}


def build(name):
    if name == "resnet50":
        return torchvision.models.resnet50().eval(), torch.zeros(1, 3, 224, 224)
    if name == "llama70b":
        drawn = transformers.LlamaForCausalLM  # It is imported now, as for the other models.
        return transformers.LlamaConfig(architectures=[drawn.__name__], **LLAMA_70B), None
    kind, sizes = ("llama", NARROW) if name == "llama32" else (name, {})
    config = transformers.AutoConfig.for_model(kind, use_cache=False, **sizes)
    return transformers.AutoModelForCausalLM.from_config(config).eval(), torch.arange(16)[None]


def peak_megabytes():
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / 1e6 if sys.platform == "darwin" else peak * 1024 / 1e6


def main(viewer, name):
    torch.set_num_threads(1)
    model, example = build(name)
    package = importlib.import_module(viewer)
    gc.collect()  # The imports leave one due, which would fall to whichever viewer tips it over.
    memory, start = peak_megabytes(), time.process_time()
    CALLS[viewer](package, model, example)
    print(f"\n{peak_megabytes() - memory} {time.process_time() - start}")


if __name__ == "__main__":
    main(*sys.argv[1:])
