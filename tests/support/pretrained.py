"""Published weights, for tests that skip without the hub."""

import huggingface_hub
import pytest


def published_file(repository):
    try:
        return huggingface_hub.hf_hub_download(repository, "model.safetensors")
    except OSError as failure:
        pytest.skip(f"{repository} cannot be fetched: {failure}")
