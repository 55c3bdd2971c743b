"""Keeps a release's files small enough to commit, and makes them whole again.

The project's folder is stored as a placeholder. Of a large weight file, the header and the small
tensors are stored as released, and the other tensors follow from their names.
"""

import functools
import json
import lzma
import math
import struct

import h5py
import numpy as np
import xxhash

PLACEHOLDER = "@PROJECT@"
CHECKPOINT_MAGIC = b"FOVEACKP"
TEXT_SUFFIXES = {".toml", ".json", ".txt", ".csv"}
LARGEST_WHOLE_FILE = 1 << 14
LARGEST_KEPT_TENSOR = 48


@functools.cache
def _seeded(name, shape):
    """Values that keep activations of order 1 through a ResNet."""
    count = math.prod(shape)
    bits = np.random.PCG64(xxhash.xxh3_64_intdigest(name)).random_raw(count // 4 + 1)
    uniform = bits.view("<i2")[:count].reshape(shape) / np.float32(1 << 15)
    if len(shape) > 1:
        return uniform * np.float32(math.sqrt(4 * shape[0] / count))
    is_scale = name.endswith(("weight", "running_var"))
    return uniform / np.float32(8) + np.float32(is_scale)


def _seeded_bytes(name, shape, axes):
    if name.startswith("optimizer/"):
        return np.full(shape, 1e-3 * name.endswith("exp_avg_sq"), "<f4").tobytes()
    # A checkpoint, its model files and a series model's slice model get the same values.
    parameter = name.split("/")[-1].removeprefix("slice_model.")
    axes = axes.get(name, range(len(shape)))
    logical_shape = tuple(shape[axis] for axis in np.argsort(axes))
    return _seeded(parameter, logical_shape).transpose(axes).tobytes()


def _parts(content):
    """The header's bytes, its metadata, its tensors in the file's order, and what follows."""
    end = 8 + struct.unpack_from("<Q", content)[0]
    entries = json.loads(content[8:end])
    metadata = entries.pop("__metadata__", {})
    tensors = sorted(entries.items(), key=lambda item: item[1]["data_offsets"])
    return content[:end], metadata, tensors, content[end:]


def _is_seeded(entry):
    return entry["dtype"] == "F32" and math.prod(entry["shape"]) > LARGEST_KEPT_TENSOR


def _hollow(content):
    header, _, tensors, data = _parts(content)
    kept = [data[slice(*entry["data_offsets"])] for _, entry in tensors if not _is_seeded(entry)]
    return b"".join([header, *kept])


def _filled(hollow):
    header, metadata, tensors, kept = _parts(hollow)
    axes = dict(json.loads(metadata.get("fovea.axes", "[]")))
    pieces = [header]
    for name, entry in tensors:
        if _is_seeded(entry):
            pieces.append(_seeded_bytes(name, entry["shape"], axes))
        else:
            length = entry["data_offsets"][1] - entry["data_offsets"][0]
            pieces.append(kept[:length])
            kept = kept[length:]
    return b"".join(pieces)


def _copy_features(source, target, change_path, change_model):
    with h5py.File(source) as old, h5py.File(target, "w") as new:
        new.attrs.update(old.attrs)
        for name in sorted(old.keys() - {"path", "slice_model"}):
            old.copy(name, new)
        paths = [change_path(path) for path in old["path"].asstr()]
        new.create_dataset("path", data=paths, dtype=old["path"].dtype)
        new["slice_model"] = np.frombuffer(change_model(old["slice_model"][:].tobytes()), "u1")


def store(file, project, archive):
    """Puts one file of the project into the archive folder."""
    target = archive / file.relative_to(project)
    target.parent.mkdir(parents=True, exist_ok=True)
    content = file.read_bytes()
    has_weights = file.suffix in {".safetensors", ".ckpt"} or b"slice_model_info" in content
    is_large = has_weights and len(content) > LARGEST_WHOLE_FILE
    if file.suffix in TEXT_SUFFIXES:
        content = content.replace(bytes(project), PLACEHOLDER.encode())
    elif is_large and file.suffix == ".h5":
        _copy_features(file, target, lambda path: path.replace(str(project), PLACEHOLDER), _hollow)
        content = target.read_bytes()
        target.unlink()
    elif is_large:
        content = _hollow(content.removeprefix(CHECKPOINT_MAGIC))
    assert bytes(project) not in content, f"{file} holds a path"
    if is_large:
        target, content = target.with_name(target.name + ".hollow"), lzma.compress(content)
    elif file.suffix in {".safetensors", ".ckpt", ".h5"}:
        target, content = target.with_name(target.name + ".xz"), lzma.compress(content)
    target.write_bytes(content)


def _restore_file(file, target, project):
    content = file.read_bytes()
    if file.suffix in {".xz", ".hollow"}:
        target, content = target.with_suffix(""), lzma.decompress(content)
    target.parent.mkdir(parents=True, exist_ok=True)
    if file.suffix in TEXT_SUFFIXES:
        content = content.replace(PLACEHOLDER.encode(), bytes(project))
    elif file.suffix == ".hollow" and target.suffix == ".h5":
        hollow = target.with_suffix(".hollow")
        hollow.write_bytes(content)
        _copy_features(
            hollow, target, lambda path: path.replace(PLACEHOLDER, str(project)), _filled
        )
        hollow.unlink()
        return
    elif file.suffix == ".hollow":
        content = _filled(content)
        if target.suffix == ".ckpt":
            checksum = xxhash.xxh3_64_hexdigest(content).encode()
            content = b"".join([CHECKPOINT_MAGIC, content, checksum])
    target.write_bytes(content)


def restore(archive, project, *names):
    """Makes these files and folders of the archive whole, at their places in the project."""
    for name in names:
        files = [*(archive / name).rglob("*"), *archive.glob(f"{name}.*"), archive / name]
        files = [file for file in files if file.is_file()]
        assert files, f"{archive} has no {name}"
        for file in files:
            _restore_file(file, project / file.relative_to(archive), project)
