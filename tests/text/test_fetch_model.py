"""scripts/fetch-model, against a hub of its own on this machine."""

import functools
import http.server
import json
import os
import subprocess
import tempfile
import threading
import unittest
from pathlib import Path

SCRIPT = Path(__file__).resolve().parents[2] / "scripts/fetch-model"
INDEX = "model.safetensors.index.json"


class QuietHandler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, format: str, *args: object) -> None:
        """Keeps the requests out of the test's output."""


class FetchModel(unittest.TestCase):
    def setUp(self) -> None:
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="etch hub ")))
        self.published = self.root / "hub/owner/model/resolve/main"
        self.published.mkdir(parents=True)
        self.publish({"config.json": "1", "tokenizer.json": "2", "tokenizer_config.json": "3"})
        self.models = self.root / "cache/etch/models"
        handler = functools.partial(QuietHandler, directory=str(self.root / "hub"))
        self.hub = self.enterContext(http.server.HTTPServer(("127.0.0.1", 0), handler))
        threading.Thread(target=self.hub.serve_forever, args=[0.01]).start()
        self.addCleanup(self.hub.shutdown)

    def publish(self, files: dict[str, str]) -> None:
        for name, content in files.items():
            (self.published / name).write_text(content)

    def fetch(self, name: str = "owner/model") -> subprocess.CompletedProcess[str]:
        environment = os.environ | {
            "HF_ENDPOINT": f"http://127.0.0.1:{self.hub.server_port}",
            "XDG_CACHE_HOME": str(self.root / "cache"),
            "no_proxy": "127.0.0.1",
        }
        return subprocess.run([SCRIPT, name], env=environment, capture_output=True, text=True)

    def assert_fetches_all(self) -> None:
        folder = self.models / "owner/model"
        self.assertEqual(self.fetch().stdout, f"{folder}\n")
        self.assertEqual(
            {file.name: file.read_text() for file in folder.glob("[!.]*")},
            {file.name: file.read_text() for file in self.published.iterdir()},
        )
        self.assertEqual(list(self.models.glob("part.*")), [])

    def assert_fails(self, name: str, message: str) -> None:
        result = self.fetch(name)
        self.assertEqual((result.returncode, result.stdout), (1, ""))
        self.assertIn(message, result.stderr)
        self.assertEqual(list(self.models.glob("part.*")), [])

    def test_a_model_is_downloaded_once(self) -> None:
        self.publish({"model.safetensors": "4"})
        self.assert_fetches_all()
        again = self.fetch()
        self.assertEqual((again.returncode, again.stderr), (0, ""))

    def test_a_download_of_shards_resumes(self) -> None:
        shards = {"x": "a.safetensors", "y": "b.safetensors", "z": "a.safetensors"}
        self.publish({INDEX: json.dumps({"weight_map": shards}), "a.safetensors": "4"})
        self.assert_fails("owner/model", "lacks b.safetensors")
        self.publish({"b.safetensors": "5"})
        self.assert_fetches_all()

    def test_a_shard_stays_in_the_folder(self) -> None:
        self.publish({INDEX: json.dumps({"weight_map": {"x": "../a.safetensors"}})})
        self.assert_fails("owner/model", "no plain file name")

    def test_a_folder_is_printed(self) -> None:
        self.assertEqual(self.fetch(str(self.published)).stdout, f"{self.published}\n")

    def test_errors_name_the_cause(self) -> None:
        self.assert_fails("owner/other", "neither a folder nor a model")
        self.assert_fails("../gone", "neither a folder nor a name")
        self.assert_fails("owner/model", "neither model.safetensors nor")


if __name__ == "__main__":
    unittest.main()
