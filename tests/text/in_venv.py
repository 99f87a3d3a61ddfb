"""in_venv.py VENV DRIVER: runs compare.py with the packages it needs, installed into VENV."""

import os
import subprocess
import sys
import venv
from pathlib import Path

PACKAGES = ["tokenizers==0.23.3", "transformers==5.27.1", "jinja2==3.1.6"]


def main(folder: Path, driver: str) -> None:
    python, installed = folder / "bin/python", folder / "installed.txt"
    if not installed.exists() or installed.read_text().split() != PACKAGES:
        venv.create(folder, clear=True, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *PACKAGES], check=True)
        installed.write_text("\n".join(PACKAGES))
    os.execl(python, python, "-B", Path(__file__).with_name("compare.py"), driver)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
