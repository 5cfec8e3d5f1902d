"""Tiny random transformers of each family, with tokenizers trained on the bundled sample."""

import functools
import string

import torch
import transformers as hf
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors, trainers

from spacy_attn_deps.corpus.reader import load_treebank

BERT_BASE = "google-bert/bert-base-uncased"
POSITIONS = 64
_SIZES = {
    "hidden_size": 24,
    "num_hidden_layers": 3,
    "num_attention_heads": 2,
    "intermediate_size": 32,
    "initializer_range": 0.3,  # sharp enough that heads differ, and ties are rare
}
_CAUSAL = (
    *("gpt2", "llama", "opt", "neox", "lfm2", "mixtral", "bloom", "falcon", "phi", "gpt-neo"),
    *("gemma3", "qwen3.5", "gemma3n", "gemma4", "llama4"),
)
_SEQ2SEQ = {"encoder_layers": 3, "decoder_layers": 1, "encoder_ffn_dim": 32, "decoder_ffn_dim": 32}


@functools.cache
def _sentences():
    return [" ".join(sentence.words) for sentence in load_treebank("sample").sentences]


def _word_pieces():
    characters = string.ascii_lowercase + string.digits + string.punctuation + "’"
    words = sorted({w.lower() for text in _sentences() for w in text.split() if len(w) < 6})
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *characters, "cannot", *words]
    pieces = dict.fromkeys([*pieces, *(f"##{character}" for character in characters)])
    vocabulary = {piece: number for number, piece in enumerate(pieces)}
    tokenizer = Tokenizer(models.WordPiece(vocabulary, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    marks = [("[CLS]", 2), ("[SEP]", 3)]
    tokenizer.post_processor = processors.TemplateProcessing(
        single="[CLS] $A [SEP]", pair="[CLS] $A [SEP] $B:1 [SEP]:1", special_tokens=marks
    )
    names = {f"{kind}_token": f"[{kind.upper()}]" for kind in ("pad", "unk", "cls", "sep", "mask")}
    return tokenizer, names


def _byte_pairs(wrapped):
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    trainer = trainers.BpeTrainer(
        vocab_size=1500,
        special_tokens=["<s>", "<pad>", "</s>", "<mask>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator(_sentences(), trainer)
    names = {"bos_token": "<s>", "eos_token": "</s>"}
    if not wrapped:
        return tokenizer, names
    tokenizer.post_processor = processors.RobertaProcessing(
        ("</s>", 2), ("<s>", 0), add_prefix_space=False
    )
    return tokenizer, {**names, "pad_token": "<pad>", "mask_token": "<mask>"}


def _wrapped(family, text):
    """A multimodal model around a text model."""
    sizes = {"hidden_size": 16, "intermediate_size": 16}
    vision = {**sizes, "num_hidden_layers": 1, "num_attention_heads": 2}
    if family == "gemma3":
        return hf.Gemma3Config(
            text_config={**text, "head_dim": 8, "sliding_window": 4},
            vision_config={**vision, "image_size": 28, "patch_size": 14},
            mm_tokens_per_image=4,
        )
    linear = {"linear_key_head_dim": 8, "linear_value_head_dim": 8}
    linear |= {"linear_num_key_heads": 2, "linear_num_value_heads": 2}
    types = ["full_attention", "linear_attention", "full_attention"]
    return hf.Qwen3_5Config(
        text_config={**text, **linear, "head_dim": 32, "layer_types": types},
        vision_config={**sizes, "depth": 1, "num_heads": 2, "out_hidden_size": 24},
    )


def _sharing_keys(family, text):
    """The last two of four layers use the keys and values of the first two."""
    text = {**text, "num_hidden_layers": 4, "num_kv_shared_layers": 2, "head_dim": 8}
    text |= {"layer_types": ["sliding_attention", "full_attention"] * 2}
    text |= {"vocab_size_per_layer_input": text["vocab_size"], "hidden_size_per_layer_input": 4}
    if family == "gemma4":
        return hf.Gemma4TextConfig(global_head_dim=16, **text)
    return hf.Gemma3nTextConfig(laurel_rank=2, activation_sparsity_pattern=[0.0] * 4, **text)


def _config(family, size):
    common = {"vocab_size": size, "max_position_embeddings": POSITIONS, **_SIZES}
    shifted = {**common, "max_position_embeddings": POSITIONS + 2}
    ends = {"bos_token_id": 0, "eos_token_id": 2}
    grouped = {**common, **ends, "num_key_value_heads": 1}
    unnamed = {key: value for key, value in common.items() if key != "intermediate_size"}
    return {
        "bloom": lambda: hf.BloomConfig(**unnamed, **ends),
        "falcon": lambda: hf.FalconConfig(**unnamed, **ends),
        "phi": lambda: hf.PhiConfig(**common, **ends),
        "gpt-neo": lambda: hf.GPTNeoConfig(
            num_layers=3,
            attention_types=[[["global", "local", "global"], 1]],
            window_size=8,
            **common,
            **ends,
        ),
        "llama4": lambda: hf.Llama4TextConfig(
            head_dim=8, intermediate_size_mlp=32, num_local_experts=2, **grouped
        ),
        "gemma3": lambda: _wrapped(family, grouped),
        "qwen3.5": lambda: _wrapped(family, grouped),
        "gemma3n": lambda: _sharing_keys(family, grouped),
        "gemma4": lambda: _sharing_keys(family, grouped),
        "bert": lambda: hf.BertConfig(**common),
        "albert": lambda: hf.AlbertConfig(embedding_size=8, **common),
        "deberta": lambda: hf.DebertaV2Config(**common),
        "fnet": lambda: hf.FNetConfig(**common),
        "distilbert": lambda: hf.DistilBertConfig(hidden_dim=32, **common),
        "roberta": lambda: hf.RobertaConfig(**shifted),
        "xlm-roberta": lambda: hf.XLMRobertaConfig(**shifted),
        "gpt2": lambda: hf.GPT2Config(**common, **ends),
        "llama": lambda: hf.LlamaConfig(num_key_value_heads=1, **common, **ends),
        "mixtral": lambda: hf.MixtralConfig(
            num_key_value_heads=1, num_local_experts=3, **common, **ends
        ),
        "opt": lambda: hf.OPTConfig(ffn_dim=32, word_embed_proj_dim=24, init_std=0.3, **common),
        "neox": lambda: hf.GPTNeoXConfig(**common, **ends),
        "bigbird": lambda: hf.BigBirdConfig(sep_token_id=3, **common),
        "squeezebert": lambda: hf.SqueezeBertConfig(embedding_size=24, **common),
        "convbert": lambda: hf.ConvBertConfig(embedding_size=24, **common),
        "nystromformer": lambda: hf.NystromformerConfig(**common),
        "lfm2": lambda: hf.Lfm2Config(
            layer_types=["full_attention", "conv", "full_attention"],
            num_key_value_heads=2,
            **common,
            **ends,
        ),
        "t5": lambda: hf.T5Config(
            vocab_size=size, d_model=24, d_kv=12, d_ff=32, num_layers=3, num_heads=2
        ),
        "bart": lambda: hf.BartConfig(
            vocab_size=size,
            d_model=24,
            encoder_attention_heads=2,
            decoder_attention_heads=2,
            max_position_embeddings=POSITIONS,
            init_std=0.3,
            **_SEQ2SEQ,
        ),
    }[family]()


def save_tiny_model(folder, family="bert", seed=0, auto_class=hf.AutoModel):
    if family not in (*_CAUSAL, "roberta", "xlm-roberta", "t5", "bart"):
        backend, names = _word_pieces()
    else:
        backend, names = _byte_pairs(wrapped=family not in _CAUSAL)
    tokenizer = hf.PreTrainedTokenizerFast(
        tokenizer_object=backend, model_max_length=POSITIONS, **names
    )
    torch.manual_seed(100 + seed)  # not the seed of the random baseline
    auto_class.from_config(_config(family, len(tokenizer))).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)
