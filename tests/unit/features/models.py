"""Builders of tiny pretrained models."""

import numpy as np

from paretofuse.features.video.settings import MESH_POINTS
from paretofuse.features.weights import SPEECH
from tests.support import write

WIDTH, LAYERS = 16, 2
SMALL = {"hidden_size": WIDTH, "num_hidden_layers": LAYERS, "num_attention_heads": 2}
SMALL |= {"intermediate_size": 16}
IMAGES = SMALL | {"image_size": 32, "patch_size": 8}
WAVES = SMALL | {"conv_dim": [8] * 7, "num_conv_pos_embeddings": 4}
TEXT = SMALL | {"vocab_size": 8, "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
CONFIGS = {
    "whisper": TEXT
    | {"decoder_layers": 1, "decoder_attention_heads": 2, "decoder_start_token_id": 1}
    | {"encoder_ffn_dim": 16, "decoder_ffn_dim": 16},
    "swin": {"image_size": 32, "embed_dim": 8, "depths": [1, 1], "num_heads": [2, 2]}
    | {"window_size": 2},
    "clip": {"vision_config": IMAGES, "text_config": TEXT},
    "siglip": {"vision_config": IMAGES, "text_config": TEXT},
}

# The toy mesh is a circle in the middle two thirds of its crop, with the eyes' corners level.
CIRCLE = 96 + 96j + 64 * np.exp(2j * np.pi * np.arange(MESH_POINTS) / MESH_POINTS)
CIRCLE[[33, 263]] = 56 + 80j, 136 + 80j
MOVING_POINT = 17


def save_transformer(folder, kind, seed=0):
    import torch
    import transformers

    torch.manual_seed(seed)
    settings = CONFIGS.get(kind) or (WAVES if kind in SPEECH else IMAGES)
    config = transformers.AutoConfig.for_model(kind, **settings)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    if kind == "whisper":
        prepare = transformers.WhisperFeatureExtractor()
    elif kind in SPEECH:
        prepare = transformers.Wav2Vec2FeatureExtractor()
    else:
        prepare = transformers.ViTImageProcessorPil(size={"height": 32, "width": 32})
    prepare.save_pretrained(folder)
    write(folder / "README.md", "---\nlicense: cc-by-nc-4.0\n---\nA toy.\n")
    return folder


def save_mesh(path, n_points=MESH_POINTS):
    """It sees a face in any crop that is not black, and lowers one point as the crop brightens."""
    from onnx import TensorProto, helper, numpy_helper, save

    points = np.column_stack([CIRCLE.real, CIRCLE.imag, np.zeros(MESH_POINTS)])[:n_points]
    gains = np.zeros((n_points, 3, 3))
    gains[MOVING_POINT, 1] = 1
    outputs = {"mesh": (gains.reshape(-1, 3), points.ravel()), "face": (np.ones((1, 3)), [-0.1])}
    nodes, weights = [helper.make_node("GlobalAveragePool", ["crop"], ["mean"])], []
    for name, (gain, bias) in outputs.items():
        own = {f"{name}_gain": gain[..., None, None], f"{name}_bias": bias}
        nodes.append(helper.make_node("Conv", ["mean", *own], [name], kernel_shape=[1, 1]))
        weights += [numpy_helper.from_array(np.float32(w), key) for key, w in own.items()]
    shapes = {"crop": [1, 3, 192, 192], "mesh": [1, points.size, 1, 1], "face": [1, 1, 1, 1]}
    crop, *ends = (helper.make_tensor_value_info(k, TensorProto.FLOAT, shapes[k]) for k in shapes)
    save(helper.make_model(helper.make_graph(nodes, "toy", [crop], ends, weights)), path)
    return path
