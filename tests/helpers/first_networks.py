"""The networks that release 0.1 trained and shipped, which are checkpoints of its formats."""

from helpers.paths import FIXTURES


def first_network(name):
    return str(FIXTURES / "agents_v1" / "pretrained" / f"{name}.safetensors")
