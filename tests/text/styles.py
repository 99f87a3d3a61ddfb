"""Small tokenizers and chat templates in the styles of models that the tests do not download."""

import json
from collections.abc import Callable

from samples import texts
from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers, processors
from tokenizers import pre_tokenizers as pre
from tokenizers.trainers import BpeTrainer

CORPUS = texts(seed=1, count=500, added_tokens=[])[-500:]
MARKUP = ["<|im_start|>", "<|im_end|>", "<|start_header_id|>", "<|end_header_id|>", "<|eot_id|>"]
SPECIAL = ["<unk>", "<s>", "</s>", *MARKUP]


def trained(tokenizer: Tokenizer, **options: object) -> Tokenizer:
    trainer = BpeTrainer(vocab_size=1500, special_tokens=SPECIAL, show_progress=False, **options)
    tokenizer.train_from_iterator(CORPUS, trainer)
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 1)])
    return tokenizer


def sentencepiece(byte_fallback: bool = True) -> Tokenizer:
    """The model and decoder of Llama 2. Most characters have no token of their own."""
    tokenizer = Tokenizer(models.BPE(unk_token="<unk>", fuse_unk=True, byte_fallback=byte_fallback))
    tokenizer.pre_tokenizer = pre.Metaspace()
    file = json.loads(trained(tokenizer, limit_alphabet=150).to_str())
    vocabulary = file["model"]["vocab"]
    for byte in range(256):
        vocabulary.setdefault(f"<0x{byte:02X}>", len(vocabulary))
    tokenizer = Tokenizer.from_str(json.dumps(file))
    spaces, strip = decoders.Replace("▁", " "), decoders.Strip(" ", 1, 0)
    tokenizer.decoder = decoders.Sequence([spaces, decoders.ByteFallback(), decoders.Fuse(), strip])
    return tokenizer


def llama2() -> Tokenizer:
    tokenizer = sentencepiece()
    tokenizer.pre_tokenizer = None
    steps = [normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")]
    tokenizer.normalizer = normalizers.Sequence(steps)
    tokenizer.add_tokens([AddedToken("<tool>", normalized=True)])
    return tokenizer


def llama2_metaspace() -> Tokenizer:
    tokenizer = sentencepiece()
    tokenizer.pre_tokenizer = pre.Metaspace(prepend_scheme="first", split=False)
    return tokenizer


def unknown_characters() -> Tokenizer:
    tokenizer = sentencepiece(byte_fallback=False)
    tokenizer.normalizer = normalizers.Sequence([normalizers.NFKC(), normalizers.Lowercase()])
    tokenizer.decoder = decoders.Sequence([decoders.Replace("▁", " "), decoders.Fuse()])
    return tokenizer


def byte_level(first: pre.PreTokenizer, then: pre.PreTokenizer, whole_words: bool) -> Tokenizer:
    tokenizer = Tokenizer(models.BPE(ignore_merges=whole_words))
    tokenizer.pre_tokenizer = pre.Sequence([first, then])
    tokenizer.decoder = decoders.ByteLevel()
    return trained(tokenizer, initial_alphabet=pre.ByteLevel.alphabet())


def llama3() -> Tokenizer:
    """With Qwen's NFC, and without its last merges, so that some tokens are only whole words."""
    words = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    rest = r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
    split = pre.Split(Regex(words + rest), "isolated")
    tokenizer = byte_level(split, pre.ByteLevel(False, use_regex=False), whole_words=True)
    file = json.loads(tokenizer.to_str())
    del file["model"]["merges"][600:]
    tokenizer = Tokenizer.from_str(json.dumps(file))
    tokenizer.normalizer = normalizers.NFC()
    tokenizer.add_tokens(["<think>", "<think>>", AddedToken("<gap>", lstrip=True, rstrip=True)])
    return tokenizer


def splitting(behavior: str) -> Callable[[], Tokenizer]:
    """The pattern can match nothing, and its matches can touch."""
    split = pre.Sequence([pre.Split(Regex(r"\s|[.!]*(?=t)"), behavior), pre.Digits(False)])
    return lambda: byte_level(split, pre.ByteLevel(add_prefix_space=True), whole_words=False)


STYLES = {f.__name__: f for f in (llama2, llama2_metaspace, unknown_characters, llama3)} | {
    name: splitting(name) for name in ("removed", "merged_with_previous", "merged_with_next")
}


def each_message(body: str, prompt: str) -> str:
    loop = "{% for message in messages %}" + body + "{% endfor %}"
    return loop + "{% if add_generation_prompt %}" + prompt + "{% endif %}"


LLAMA3_TURNS = each_message(
    "<|start_header_id|>{{ message.role }}<|end_header_id|>\n\n"
    "{{ message['content'] | trim }}<|eot_id|>",
    "<|start_header_id|>assistant<|end_header_id|>\n\n",
)
LLAMA2_TURNS = each_message(
    "{% if message.role == 'system' %}<<SYS>>{% elif message.role == 'user' %}"
    "{{ bos_token + '[INST] ' + message.content.strip() + ' [/INST]' }}"
    "{% else %} {{ message.content }} {{ eos_token }}{% endif %}",
    "",
)
ZEPHYR_TURNS = each_message(
    "{% if message.role == 'user' %}{{ '<|user|>\n' + message['content'] + eos_token }}\n"
    "{% else %}<|assistant|>\n{{ message.content + eos_token }}\n{% endif %}",
    "<|assistant|>\n",
)
CHATML_TURNS = each_message(
    "<|im_start|>{{ message.role }}\n{{ message.content }}<|im_end|>\n",
    r"{{ '<|im_start|>assistant\n' }}",
)
DATES = (
    '{% set date_string = "1 Jul 2024" %}<|start_header_id|>system<|end_header_id|>\n\n'
    "Cutting Knowledge Date: May 2023\nToday Date: {{ date_string }}\n\n<|eot_id|>"
)

# Each template with the style of its tokenizer.
TEMPLATES = {
    "ChatML": ("llama3", r"{{ '<|im_start|>system\nBe brief.<|im_end|>\n' }}" + CHATML_TURNS),
    "ChatML on SentencePiece": ("llama2", "{{ bos_token }}" + CHATML_TURNS),
    "Llama 3": ("llama3", "{{ bos_token }}" + LLAMA3_TURNS),
    "Llama 3.1": ("llama3", "{{ bos_token }}" + DATES + LLAMA3_TURNS),
    "Llama 2": ("llama2", LLAMA2_TURNS),
    "Llama 2 with Metaspace": ("llama2_metaspace", LLAMA2_TURNS),
    "Zephyr": ("llama2", ZEPHYR_TURNS),
}
