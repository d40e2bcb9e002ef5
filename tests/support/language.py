"""Tiny transformers with random weights, and a tokenizer that needs no download."""

import tokenizers
import torch
import transformers
from torch import nn

WORDS = [
    "<pad>",
    "<unk>",
    "[MASK]",
    "[SEP]",
    "the",
    "cat",
    "sat",
    "on",
    "warm",
    "mat",
    "dog",
    "ran",
    "猫",
    "<b>&",
]
SIZES = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
ANIMALS = ["cat", "dog", "<i>bird</i>", "魚", "horse"]


def tokenizer(**specials):
    model = tokenizers.models.WordLevel({word: at for at, word in enumerate(WORDS)}, "<unk>")
    core = tokenizers.Tokenizer(model)
    core.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=core, pad_token="<pad>", unk_token="<unk>", **specials
    )


def ids_of(text):
    return torch.tensor([[WORDS.index(word) for word in text.split()]])


def _made(kind, config, attention):
    torch.manual_seed(0)
    model = kind.from_config(config, **({"attn_implementation": attention} if attention else {}))
    for weight in model.parameters():  # Fresh weights give nearly uniform attention.
        if weight.ndim > 1:
            nn.init.normal_(weight, std=0.3)
    return model.eval()


def gpt2(attention=None):
    config = transformers.GPT2Config(**SIZES, vocab_size=len(WORDS), bos_token_id=0, eos_token_id=0)
    return _made(transformers.AutoModelForCausalLM, config, attention)


def llama(attention=None):
    config = transformers.LlamaConfig(
        **SIZES, vocab_size=len(WORDS), num_key_value_heads=2, intermediate_size=48
    )
    return _made(transformers.AutoModelForCausalLM, config, attention)


def with_sinks(attention=None):
    config = transformers.GptOssConfig(
        **SIZES,
        vocab_size=len(WORDS),
        num_key_value_heads=2,
        head_dim=8,
        intermediate_size=16,
        num_local_experts=4,
    )
    return _made(transformers.AutoModelForCausalLM, config, attention)


def bert(attention=None):
    config = transformers.BertConfig(**SIZES, vocab_size=len(WORDS), intermediate_size=48)
    return _made(transformers.AutoModelForMaskedLM, config, attention)


def t5(attention=None):
    config = transformers.T5Config(
        vocab_size=len(WORDS),
        d_model=32,
        d_kv=8,
        d_ff=48,
        num_layers=2,
        num_heads=4,
        decoder_start_token_id=0,
    )
    return _made(transformers.AutoModelForSeq2SeqLM, config, attention)


def vit(attention=None):
    config = transformers.ViTConfig(
        **SIZES,
        intermediate_size=48,
        image_size=32,
        patch_size=8,
        id2label=dict(enumerate(ANIMALS)),
    )
    return _made(transformers.AutoModelForImageClassification, config, attention)


def cnn():
    torch.manual_seed(0)
    return nn.Sequential(
        *(nn.Conv2d(3, 8, 5, padding=2), nn.ReLU(inplace=True), nn.MaxPool2d(2)),
        *(nn.Conv2d(8, 70, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Linear(70 * 64, len(ANIMALS))),
    ).eval()


def picture(color="red", size=(48, 40)):
    from PIL import Image, ImageDraw

    image = Image.new("RGB", size, "white")
    ImageDraw.Draw(image).ellipse((4, 4, size[0] // 2, size[1] // 2), fill=color)
    return image


def to_tensor(image):
    import numpy as np

    return torch.tensor(np.array(image.resize((32, 32))) / 255).float().permute(2, 0, 1)
