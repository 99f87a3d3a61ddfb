"""Seeded texts that mix many scripts with the characters on which tokenizers tend to differ."""

import random
import unicodedata

PHRASES = [
    "the The THE quick tokenizers unaffable it's I'LL we've don't 'tis x'ſ",
    "0 42 3.14159 1,000,000 ٣٤٥ १२३ ４２ ½ Ⅻ ² ①",
    "naïve Ångström straße İstanbul ıI ΟΔΥΣΣΕΥΣ ǅ ﬁn Привет שָׁלוֹם مَرْحَبًا नमस्ते สวัสดี",
    "你好世界 日本語のテキスト ｶﾞ 한국어 𠀀 豈 。 、",
    "😀 🇳🇿 👩\u200d🔬 👍🏽 ❤\ufe0f 🫠",
    "e\u0301 a\u0323\u0307 a\u0307\u0323 \u0301 \u1112\u1161\u11ab \u212b \u0958",
    '! ?! ... -- $5 a+b=c <b> #tag ## a_b \\ " ` ^ | ~ “ ” — … ¿ € ▁ ▁▁ Ġ <0x41>',
]
INVISIBLE = "\0\x01\x1b\x1c\x1f\x7f\x9f\xad\u180e\u200b\u202e\ufeff\ufffd\ue000\U0010ffff"
WORDS = [*" ".join(PHRASES).split(), *INVISIBLE]
SPACES = [*[" "] * 12, *[""] * 8, "  ", "    ", "\n\n", "\r\n", " \n "]
SPACES += "\t\n\r\v\f\x85\xa0\u1680\u2003\u2028\u2029\u202f\u3000"


def old_character(dice: random.Random) -> str:
    """Any character of Unicode 3.2 that kept its category. Libraries differ on the newer ones."""
    while True:
        character = chr(dice.randrange(dice.choice([0x300, 0x3400, 0x30000])))
        category = unicodedata.ucd_3_2_0.category(character)
        if category not in ("Cn", "Cs") and category == unicodedata.category(character):
            return character


def mixed_text(dice: random.Random, added_tokens: list[str]) -> str:
    parts = [dice.choice(SPACES) if dice.random() < 0.3 else ""]
    for _ in range(dice.randrange(1, 20)):
        kind = dice.random()
        if kind < 0.15 and added_tokens:
            token = dice.choice(added_tokens)
            parts.append(token if kind < 0.12 else token[:-1])
        elif kind < 0.4:
            parts.extend(old_character(dice) for _ in range(dice.randrange(1, 5)))
        else:
            parts.append(dice.choice(WORDS) * dice.choice([1, 1, 1, 2, 7]))
        parts.append(dice.choice(SPACES))
    return "".join(parts)


def texts(seed: int, count: int, added_tokens: list[str]) -> list[str]:
    """`count` mixed texts, after each ingredient alone and some long runs."""
    dice = random.Random(seed)
    runs = ["a" * 100, "a" * 101, "é" * 100, "ab" * 20_000, " " * 5_000 + "x", "e" + "\u0301" * 999]
    alone = ["", *WORDS, *SPACES, *added_tokens, *runs]
    return alone + [mixed_text(dice, added_tokens) for _ in range(count)]
