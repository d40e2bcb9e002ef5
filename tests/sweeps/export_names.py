"""Compares the recording of well-known architectures with their own `torch.export`.

Every node's name, operator, scope, settings, inputs and outputs must agree. The arguments choose
models by name. Nothing is downloaded.
"""

import sys
import warnings
from functools import partial

import diffusers
import timm
import torch
import torchvision
import transformers
from support.torch_modules import exported, naming

from graphview import load

SIZES = {
    **dict.fromkeys(("hidden_size", "d_model", "word_embed_proj_dim"), 48),
    **dict.fromkeys(("num_hidden_layers", "encoder_layers", "decoder_layers"), 2),
    **dict.fromkeys(("num_attention_heads", "decoder_attention_heads"), 6),
    **dict.fromkeys(("intermediate_size", "moe_intermediate_size", "d_ff", "ffn_dim"), 64),
    **dict.fromkeys(("num_local_experts", "num_experts"), 4),
    **dict.fromkeys(("pad_token_id", "bos_token_id", "eos_token_id"), 1),
    **{"head_dim": 8, "num_key_value_heads": 2, "num_experts_per_tok": 2, "vocab_size": 99},
}
SHAPES = {"pixel_values": (1, 3, 224, 224), "input_features": (1, 80, 3000)}


def of_transformers(auto, kind):
    usual = transformers.AutoConfig.for_model(kind)
    known = usual.to_dict()
    sizes = {key: n for key, n in SIZES.items() if usual.attribute_map.get(key, key) in known}
    if "num_key_value_heads" not in known:  # Whisper has it as another name for its heads.
        sizes.pop("num_key_value_heads", None)
    module = auto.from_config(config := transformers.AutoConfig.for_model(kind, **sizes))
    main = module.main_input_name
    inputs = {main: torch.rand(SHAPES[main]) if main in SHAPES else torch.arange(2, 9)[None]}
    if config.is_encoder_decoder:
        inputs["decoder_input_ids"] = torch.arange(2, 6)[None]
    return module, inputs


def of_images(make, name):
    return make(name), torch.rand(1, 3, 224, 224)


def unet():
    module = diffusers.UNet2DModel(block_out_channels=(32, 32, 64, 64))
    return module, (torch.rand(1, 3, 32, 32), torch.ones(1))


FAMILIES = {
    partial(of_transformers, transformers.AutoModelForCausalLM): """gpt2 gpt_neox opt llama qwen3
        gemma2 phi3 mixtral qwen3_moe bloom olmo2 stablelm""",
    partial(of_transformers, transformers.AutoModel): """bert distilbert roberta albert t5 bart
        whisper vit dinov2""",
    partial(of_images, torchvision.models.get_model): """alexnet vgg16 resnet50 densenet121
        mobilenet_v3_small convnext_tiny swin_t shufflenet_v2_x0_5""",
    partial(of_images, timm.create_model): "deit_tiny_patch16_224 mixer_s32_224",
}
MODELS = {name: partial(make, name) for make, names in FAMILIES.items() for name in names.split()}
MODELS["unet"] = unet


def main(names):
    warnings.simplefilter("ignore")
    wrong = 0
    for name in names:
        module, inputs = MODELS[name]()
        model = load(module.eval(), inputs=inputs)
        ours, truth = naming(model), naming(exported(module, inputs), like=model)
        route = "recorded" if model.native.is_recorded else "exported"
        print(f"{name}: {len(ours)} parts, {route}, {'same' if ours == truth else 'DIFFERENT'}")
        if ours != truth:
            wrong += 1
            print(next(((a, b) for a, b in zip(ours, truth, strict=False) if a != b), "in length"))
    print(f"{len(names) - wrong} of {len(names)} are named as their exports are.")
    return bool(wrong)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or list(MODELS)))
