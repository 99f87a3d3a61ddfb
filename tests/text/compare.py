"""compare.py DRIVER: compares ids and decoded text with Python's tokenizers and transformers.

The status is 77 if all that ran passed, but a model could not be downloaded.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import unittest
import urllib.request
from pathlib import Path
from typing import Any

from samples import mixed_text, texts
from styles import STYLES, TEMPLATES
from tokenizers import Tokenizer
from transformers import PreTrainedTokenizerFast

DRIVER = Path(sys.argv[1])
HUB = os.environ.get("HF_ENDPOINT", "https://huggingface.co")
SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
MINILM = "sentence-transformers/all-MiniLM-L6-v2"


def ask(folder: Path, requests: list[dict[str, Any]]) -> list[Any]:
    lines = "".join(json.dumps(request) + "\n" for request in requests)
    output = subprocess.check_output([DRIVER, folder], input=lines.encode())
    return [json.loads(line) for line in output.splitlines()]


def load(folder: Path) -> Tokenizer:
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


class AgainstPython(unittest.TestCase):
    def downloaded(self, model: str) -> Path:
        """A folder with the model's tokenizer, and without its weights."""
        folder = DRIVER.parent / "tokenizers" / model
        folder.mkdir(parents=True, exist_ok=True)
        for file in folder / "tokenizer.json", folder / "tokenizer_config.json":
            if not file.exists():
                url = f"{HUB}/{model}/resolve/main/{file.name}"
                try:
                    with urllib.request.urlopen(url, timeout=60) as response:
                        content = response.read()
                except OSError as error:
                    self.skipTest(f"could not download {url}: {error}")
                file.write_bytes(content)
        return folder

    def built(self, style: str) -> Path:
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        STYLES[style]().save(str(folder / "tokenizer.json"))
        return folder

    def check_texts(self, folder: Path, count: int, max_length: int = 10**9) -> None:
        tokenizer = load(folder)
        tokenizer.enable_truncation(max_length)
        added = [token.content for token in tokenizer.get_added_tokens_decoder().values()]
        requests = [
            {"text": text, "special": k % 3 > 0, "max_length": max_length}
            for k, text in enumerate(texts(seed=2, count=count, added_tokens=added))
        ]
        for request, reply in zip(requests, ask(folder, requests), strict=True):
            ids = tokenizer.encode(request["text"], add_special_tokens=request["special"]).ids
            # assertEqual would spend minutes on showing the difference of two long lists.
            self.assertTrue(reply["ids"] == ids, f"the ids differ for {ascii(request)[:999]}")
            decoded = tokenizer.decode(ids)
            self.assertTrue(reply["decoded"] == decoded, f"expected {ascii(decoded)[:999]}")

    def check_chat(self, folder: Path) -> None:
        """Each later turn must end the whole conversation's ids, and follow the answer's."""
        # AutoTokenizer would drop the step of SmolLM2's file that splits digits.
        reference = PreTrainedTokenizerFast.from_pretrained(folder)
        dice = random.Random(3)
        chats = [[mixed_text(dice, []) for _ in range(3)] for _ in range(40)] + [["", " ", "\n"]]
        replies = ask(folder, [{"messages": messages} for messages in chats])
        for messages, turns in zip(chats, replies, strict=True):
            history: list[dict[str, str]] = []
            known: list[int] = []
            for message, turn in zip(messages, turns, strict=True):
                history.append({"role": "user", "content": message})
                ids = reference.apply_chat_template(history, add_generation_prompt=True)[
                    "input_ids"
                ]
                answer = ids[len(known) : len(ids) - len(turn)]
                self.assertEqual(known + answer + turn, ids, ascii(history))
                self.assertEqual(reference.decode(answer).lstrip(" "), "你好" if known else "")
                history.append({"role": "assistant", "content": "你好"})
                known = ids

    def test_published_tokenizers(self) -> None:
        for model in SMOLLM2, MINILM, "openai-community/gpt2":
            with self.subTest(model):
                self.check_texts(self.downloaded(model), 3000)

    def test_truncation(self) -> None:
        self.check_texts(self.downloaded(MINILM), 100, max_length=12)

    def test_other_styles(self) -> None:
        for style in STYLES:
            with self.subTest(style):
                self.check_texts(self.built(style), 1000)

    def test_published_chat_template(self) -> None:
        self.check_chat(self.downloaded(SMOLLM2))

    def test_other_chat_templates(self) -> None:
        for family, (style, template) in TEMPLATES.items():
            with self.subTest(family):
                folder = self.built(style)
                config = {"chat_template": template, "bos_token": "<s>", "eos_token": "</s>"}
                (folder / "tokenizer_config.json").write_text(json.dumps(config))
                self.check_chat(folder)


if __name__ == "__main__":
    result = unittest.main(argv=sys.argv[:1], exit=False, verbosity=2).result
    sys.exit(1 if not result.wasSuccessful() else 77 if result.skipped else 0)
