"""Networks to and from safetensors files, by name. Their sizes follow from the tensors' shapes."""

from pathlib import Path

from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from twin.detector import Detector
from twin.vqvae import VqVae


def tensors_under(prefix: str, path: Path) -> dict[str, Tensor]:
    tensors = load_file(path)
    return {name.removeprefix(prefix): tensors[name] for name in tensors if name.startswith(prefix)}


def load_detector(path: Path) -> Detector:
    """In evaluation mode. A missing, unknown or misshapen tensor is an error."""
    tensors = tensors_under("detector.", path)
    width, channels = tensors["enc.0.conv1.weight"].shape[:2]
    detector = Detector(channels, width, logits=len(tensors["head.weight"]))
    detector.load_state_dict(tensors)
    return detector.eval()


def load_vqvae(path: Path) -> VqVae:
    """A missing, unknown or misshapen tensor is an error."""
    tensors = tensors_under("vqvae.", path)
    codes, dim = tensors["vq_top.codebook"].shape
    vqvae = VqVae(tensors["down1.weight"].shape[1], len(tensors["down2.weight"]), dim, codes)
    vqvae.load_state_dict(tensors)
    return vqvae


def save_weights(path: Path, **networks: nn.Module) -> None:
    """Writes bare weights, prefixed by their keywords: save_weights(path, detector=detector)."""
    tensors = {
        name: tensor.float().contiguous()
        for name, tensor in nn.ModuleDict(networks).state_dict().items()
        if not name.endswith("num_batches_tracked")
    }
    save_file(tensors, path)
