"""export_models.py FOLDER: puts three published models there, as ONNX files with test data.

MiniLM is downloaded as it is. ResNet-50 and ViT-Base are exported by PyTorch, from their published
weights. The expected outputs are ONNX Runtime's, so `tests/onnx/run FOLDER` checks the imports.
"""

import shutil
import sys
import warnings
from pathlib import Path

import onnx
import onnxruntime
import torch
import transformers
from huggingface_hub import hf_hub_download

Feed = dict[str, torch.Tensor]


def tokens(batch: int, length: int) -> Feed:
    ids = torch.randint(30522, (batch, length))
    mask = torch.arange(length) < length - 2 * torch.arange(batch)[:, None]
    return {"input_ids": ids, "attention_mask": mask.long(), "token_type_ids": ids % 2}


def pixels(batch: int) -> Feed:
    return {"pixel_values": torch.randn(batch, 3, 224, 224)}


def export(name: str, file: Path) -> None:
    model = transformers.AutoModelForImageClassification.from_pretrained(name).eval()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            model,
            tuple(pixels(2).values()),
            file,
            input_names=["pixel_values"],
            output_names=["logits"],
            dynamic_axes={"pixel_values": {0: "batch"}},
            dynamo=False,
        )


def write_data(file: Path, feeds: list[Feed]) -> None:
    session = onnxruntime.InferenceSession(file)
    for number, feed in enumerate(feeds):
        inputs = {name: tensor.numpy() for name, tensor in feed.items()}
        folder = file.with_name(f"test_data_set_{number}")
        folder.mkdir(exist_ok=True)
        for kind, arrays in ("input", inputs.values()), ("output", session.run(None, inputs)):
            for k, array in enumerate(arrays):
                onnx.save_tensor(onnx.numpy_helper.from_array(array), folder / f"{kind}_{k}.pb")


def main(folder: Path) -> None:
    torch.manual_seed(0)
    for name, source, feeds in [
        ("minilm", "Xenova/all-MiniLM-L6-v2", [tokens(1, 12), tokens(3, 40)]),
        ("resnet50", "microsoft/resnet-50", [pixels(1), pixels(3)]),
        ("vit", "google/vit-base-patch16-224", [pixels(1), pixels(3)]),
    ]:
        file = folder / name / "model.onnx"
        if file.with_name("test_data_set_1").exists():
            continue
        file.parent.mkdir(parents=True, exist_ok=True)
        if name == "minilm":
            shutil.copyfile(hf_hub_download(source, "onnx/model.onnx"), file)
        else:
            export(source, file)
        write_data(file, feeds)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
