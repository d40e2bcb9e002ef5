"""What a model of transformers, timm or diffusers is called with, going by its configuration."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import count
from typing import Any

import torch

Inputs = dict[str, Any]
# They differ from each other and from usual widths, so each axis in the picture can be told apart.
_TOKENS, _DECODER_TOKENS, _CHOICES = 9, 5, 2
_SIDE = 224
_SAMPLES = 16_000
"""A second of speech."""
_FRAMES = 100
_LATENT_SIDE = 32
_PROMPT_TOKENS = 77


@dataclass(frozen=True)
class Blank:
    """Stands for floats of the model's own type."""

    shape: tuple[int, ...]


def usual_inputs(module: Any) -> list[Inputs]:
    """The calls to try, likeliest first. Empty for a model of no such library."""
    if _is_a(module, "peft", "PeftModel"):
        module = module.get_base_model()
    if _is_a(module, "transformers.modeling_utils", "PreTrainedModel"):
        return list(_of_transformers(module))
    if _is_a(module, "diffusers.models.modeling_utils", "ModelMixin"):
        return list(_of_diffusers(module))
    size = _timm_size(getattr(module, "pretrained_cfg", None))
    return [{"": Blank((1, *shape))} for shape in _timm_shapes(module, size)] if size else []


def _is_a(module: object, home: str, name: str) -> bool:
    return isinstance(module, getattr(sys.modules.get(home), name, ()))


def _timm_size(stated: object) -> tuple[int, ...] | None:
    size = stated.get("input_size") if isinstance(stated, Mapping) else None
    return tuple(size) if size else None


def _timm_shapes(module: torch.nn.Module, size: tuple[int, ...]) -> list[tuple[int, ...]]:
    """`in_chans=` and `img_size=` change a timm model, and not what it states."""
    first = next((m for m in module.modules() if isinstance(m, torch.nn.Conv2d)), None)
    sides = getattr(getattr(module, "patch_embed", None), "img_size", None)
    own = (first.in_channels if first else size[0], *(_pair(sides) if sides else size[1:]))
    return list(dict.fromkeys([own, size]))


def _pair(size: Any) -> tuple[int, ...]:
    if isinstance(size, Mapping):
        return size.get("height", _SIDE), size.get("width", _SIDE)
    return tuple(size) if isinstance(size, list | tuple) else (size, size)


def _setting(configs: list[Any], *names: str, default: Any = None) -> Any:
    """The first of these settings that any of the configurations has."""
    found = (getattr(config, name, None) for config in configs for name in names)
    return next((value for value in found if value is not None), default)


def _parts(config: Any, *names: str) -> list[Any]:
    """Those parts of a configuration, and then itself."""
    return [*(part for name in names if (part := getattr(config, name, None))), config]


def _of_transformers(model: Any) -> Iterator[Inputs]:
    config, takes = model.config, inspect.signature(model.forward).parameters
    main = model.main_input_name if isinstance(model.main_input_name, str) else "input_ids"
    if main == "inputs":  # A model that also has a usual name for them takes only one of the two.
        main = next((name for name in ("input_ids", "pixel_values") if name in takes), main)
    if main not in takes:
        main = next(iter(takes), main)
    rest: Inputs = {"use_cache": False} if "use_cache" in takes else {}
    is_paired = getattr(config, "is_encoder_decoder", False)
    # These feed their decoder the same text, by themselves.
    is_reader = type(model).__name__.endswith(("SequenceClassification", "QuestionAnswering"))
    if is_paired and "decoder_input_ids" in takes and not is_reader:
        rest["decoder_input_ids"] = _tokens(config, _DECODER_TOKENS)
    if "bbox" in takes and main == "input_ids":
        rest["bbox"] = torch.zeros((1, _TOKENS, 4), dtype=torch.int64)
    if "lang_ids" in takes and getattr(config, "default_language", "") is None:
        rest["lang_ids"] = torch.zeros(1, dtype=torch.int64)
    examples = [{main: example} for example in _examples(model, main)]
    # Where a text has placeholders for an image, their number depends on the processor.
    has_placeholders = _setting([config], "image_token_id", "image_token_index") is not None
    towers = [name for name in ("input_ids", "pixel_values") if name in takes and name != main]
    if towers and not has_placeholders:
        others = {name: _examples(model, name)[0] for name in towers}
        yield from (example | others | rest for example in examples)
    yield from (example | rest for example in examples)
    if main == "input_ids":  # A few need a mask, a cache, or a second text of the same length.
        rest.pop("use_cache", None)
        tokens = examples[0][main]
        more = {"attention_mask": torch.ones_like(tokens), "decoder_input_ids": tokens.clone()}
        yield examples[0] | rest | {name: more[name] for name in more if name in takes}


def _examples(model: Any, name: str) -> list[Any]:
    config = model.config
    if name.startswith("pixel_values"):
        return _images(model)
    audio = _parts(config, "audio_config", "encoder_config", "encoder")
    bins = _setting(audio, "num_mel_bins", "input_feat_per_channel", "feature_projection_input_dim")
    if name == "input_features":
        frames = _setting(audio, "max_source_positions", default=_FRAMES)
        return [Blank((1, bins or 80, 2 * frames)), Blank((1, _FRAMES, bins or 80))]
    if name in ("input_values", "inputs"):
        spectrum = (
            [Blank((1, _setting(audio, "max_length", default=_FRAMES), bins))] if bins else []
        )
        channels = _setting(audio, "audio_channels", default=1)
        return [*spectrum, Blank((1, _SAMPLES)), Blank((1, channels, _SAMPLES))]
    tokens = _tokens(config, _TOKENS)
    if type(model).__name__.endswith("MultipleChoice"):
        return [tokens.repeat(_CHOICES, 1)[None]]
    if (books := _setting(_parts(config, "decoder"), "num_codebooks")) and not config.sub_configs:
        return [tokens.repeat(books, 1), tokens]
    return [tokens]


def _tokens(config: Any, length: int) -> torch.Tensor:
    """Ordinary tokens and then the end of the text, which some classifiers look for."""
    texts = _parts(config, "text_config", "decoder")
    size = _setting(texts, "vocab_size", default=length)
    length = min(length, max(_setting(texts, "max_position_embeddings", default=0), 0) or length)
    special = [_setting(texts, f"{kind}_token_id") for kind in ("pad", "bos", "eos", "mask")]
    ordinary = next(token for token in count(1) if token not in special)
    tokens = torch.full((1, length), min(ordinary, size - 1))
    end = _setting(texts, "eos_token_id")
    if isinstance(end, int) and 0 <= end < size and end != _setting(texts, "pad_token_id"):
        tokens[0, -1] = end
    return tokens


def _images(model: Any) -> list[Blank]:
    configs = _parts(model.config, "vision_config", "encoder")
    configs += _parts(model.config, "backbone_config")
    if size := _timm_size(_setting(configs, "pretrained_cfg")):
        return [Blank((1, *size))]
    channels = _setting(configs, "num_channels", "in_channels", default=3)
    sides = _pair(_setting(configs, "image_size", "img_size", "crop_size", default=_SIDE))
    frames = _setting(configs, "num_frames", "frames_per_clip")
    clips = [Blank((1, frames, channels, *sides))] if frames else []
    return [*clips, Blank((1, channels, *sides))]


def _of_diffusers(model: Any) -> Iterator[Inputs]:
    config, takes = [model.config], inspect.signature(model.forward).parameters
    size = _setting(config, "sample_size", default=_LATENT_SIDE)
    channels = _setting(config, "in_channels", default=3)
    width = _setting(config, "joint_attention_dim", "caption_channels", "encoder_hid_dim")
    width = width or _setting(config, "cross_attention_dim", "text_embed_dim", "text_dim")
    rest: Inputs = {}
    if "timestep" in takes:
        rest["timestep"] = torch.ones(1, dtype=torch.int64)
    if "encoder_hidden_states" in takes and width:
        rest["encoder_hidden_states"] = Blank((1, _PROMPT_TOKENS, _pair(width)[0]))
    if "pooled_projections" in takes and (pooled := _setting(config, "pooled_projection_dim")):
        rest["pooled_projections"] = Blank((1, pooled))
    classes = ("num_class_embeds",) if width else ("num_class_embeds", "num_embeds_ada_norm")
    if "class_labels" in takes and _setting(config, *classes):
        rest["class_labels"] = torch.zeros(1, dtype=torch.int64)
    if _setting(config, "addition_embed_type") == "text_time":
        # The size of the original, the corner of the crop and the size of the target.
        times = 6 * model.config.addition_time_embed_dim
        text = model.config.projection_class_embeddings_input_dim - times
        rest["added_cond_kwargs"] = {"text_embeds": Blank((1, text)), "time_ids": Blank((1, 6))}
    if "guidance" in takes and _setting(config, "guidance_embeds"):
        rest["guidance"] = Blank((1,))
    if "controlnet_cond" in takes:
        scale = 2 ** (len(_setting(config, "conditioning_embedding_out_channels", default=[0])) - 1)
        rest["controlnet_cond"] = Blank((1, 3, *(scale * side for side in _pair(size))))
    first = next(iter(takes))
    if "img_ids" in takes:  # It takes patches, each with its position.
        patches = _LATENT_SIDE**2
        places = {"img_ids": Blank((patches, 3)), "txt_ids": Blank((_PROMPT_TOKENS, 3))}
        yield {first: Blank((1, patches, channels))} | places | rest
    for sides in (_pair(size), _pair(size)[:1], (1, *_pair(size))):  # An image, a signal, a clip.
        yield {first: Blank((1, channels, *sides))} | rest
