"""Running pretrained transformers, and summing each layer's output over time or space."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import torch
import transformers
from torch.nn.functional import gelu
from transformers.models.auto.image_processing_auto import AutoImageProcessor

from paretofuse.device import device, our_kernels
from paretofuse.errors import WeightsError, format_list
from paretofuse.features.media import Image, Sound
from paretofuse.values import Floats

LOCAL: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}
UNUSED_WEIGHTS = ("decoder.", "pooler.", "masked_spec_embed")  # they shape no layer's output


class Sums(NamedTuple):
    """Each layer's output summed over steps, so that batches of unequal length add up."""

    layers: list[Floats]
    n_steps: int


class Encoder:
    """Base class of pretrained transformers that are loaded from a local folder."""

    def __init__(self, folder: Path) -> None:
        with _loading(folder):
            self.prepare = self._preprocessor(folder)
            model, loading = transformers.AutoModel.from_pretrained(
                folder, use_safetensors=True, dtype=torch.float32, output_loading_info=True, **LOCAL
            )
        # The library would fill them with random numbers, and carry on.
        if absent := sorted(k for k in loading["missing_keys"] if not k.startswith(UNUSED_WEIGHTS)):
            raise WeightsError(
                f"{folder}: it lacks the weights {format_list(absent)}. Save it again."
            )
        self.network = self._part_of(model).to(device()).eval()

    def sums(self, batch: Sequence[Any]) -> Sums:
        """Run a batch through the network, and sum each layer's output over all its steps."""
        with torch.inference_mode(), our_kernels():
            states = self._states(batch)
            n_steps = states[0].shape[0] * states[0].shape[1]
            layers = [state.double().mean(dim=(0, 1)).cpu().numpy() * n_steps for state in states]
        return Sums(layers, n_steps)

    def _preprocessor(self, folder: Path) -> Any:
        return transformers.AutoFeatureExtractor.from_pretrained(folder, **LOCAL)

    def _part_of(self, model: Any) -> Any:
        return model

    def _inputs(self, batch: Sequence[Any], **options: Any) -> torch.Tensor:
        prepared = self.prepare(list(batch), return_tensors="pt", **options)
        return prepared[self.prepare.model_input_names[0]].to(device())

    def _states(self, batch: Sequence[Any]) -> Sequence[torch.Tensor]:
        """(batch, steps, width) before the first layer and after each."""
        raise NotImplementedError


class Wav2Vec(Encoder):
    """An encoder that reads the waveform, as wav2vec 2.0, HuBERT and WavLM do."""

    def _states(self, batch: Sequence[Sound]) -> Sequence[torch.Tensor]:
        waves = self._inputs(batch, sampling_rate=self.prepare.sampling_rate)
        return self.network(waves, output_hidden_states=True).hidden_states


class Whisper(Encoder):
    """The encoder half of Whisper."""

    def _part_of(self, model: Any) -> Any:
        return model.encoder

    def _states(self, batch: Sequence[Sound]) -> Sequence[torch.Tensor]:
        """Run the layers one by one, because the library's `forward` pads every input to 30 s."""
        mels = self._inputs(batch, sampling_rate=self.prepare.sampling_rate, padding="longest")
        network = self.network
        steps = gelu(network.conv2(gelu(network.conv1(mels)))).transpose(1, 2)
        states = [steps + network.embed_positions.weight[: steps.shape[1]]]
        for layer in network.layers:
            states.append(layer(states[-1], None))
        return [*states[:-1], network.layer_norm(states[-1])]


class Vision(Encoder):
    """An image transformer, such as ViT, DINOv2 or the vision half of CLIP."""

    def _preprocessor(self, folder: Path) -> Any:
        # The other backend needs torchvision, and resizes a little differently.
        return AutoImageProcessor.from_pretrained(folder, backend="pil", **LOCAL)

    def _part_of(self, model: Any) -> Any:
        return getattr(model, "vision_model", model)  # CLIP and SigLIP also have a text model

    def _states(self, batch: Sequence[Image]) -> Sequence[torch.Tensor]:
        pixels = self._inputs(batch)
        return self.network(pixels, output_hidden_states=True).hidden_states


@contextmanager
def _loading(folder: Path) -> Iterator[None]:
    """Silence transformers' progress bars and warnings, and turn its errors into WeightsError."""
    logging = transformers.logging
    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    except (OSError, RuntimeError, ValueError) as error:
        raise WeightsError(f"{folder}: transformers cannot load it. {error}") from None
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()
