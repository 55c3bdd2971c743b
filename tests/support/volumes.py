"""Makes volume files, and reads them as other tools do: voxels [x, y, z, channel] and an affine."""

import zlib

import nibabel
import nrrd
import numpy as np
from support.program import result

FROM_LPS = np.diag([-1.0, -1, 1, 1])
META_TYPES = {
    "CHAR": "i1",
    "UCHAR": "u1",
    "SHORT": "i2",
    "USHORT": "u2",
    "INT": "i4",
    "FLOAT": "f4",
}


def oblique_affine(seed=0):
    random = np.random.default_rng(seed)
    turn, _ = np.linalg.qr(random.normal(size=(3, 3)))
    affine = np.eye(4)
    affine[:3] = np.c_[turn * random.uniform(0.5, 3, 3), random.uniform(-99, 99, 3)]
    return affine


def write_nifti(path, voxels, affine=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    image = nibabel.Nifti1Image(voxels, np.eye(4) if affine is None else affine, dtype=voxels.dtype)
    image.to_filename(path)
    return path


def nrrd_fields(affine):
    lps = FROM_LPS @ affine
    return {"space": "LPS", "space directions": lps[:3, :3].T, "space origin": lps[:3, 3]}


def four_axes(voxels):
    return voxels.reshape(voxels.shape + (1,) * (4 - voxels.ndim))


def read_nrrd(path):
    voxels, header = nrrd.read(str(path))
    affine = np.eye(4)
    if "space directions" not in header:
        spacings = header.get("spacings", [])
        affine[range(len(spacings)), range(len(spacings))] = spacings
        return voxels, affine
    affine[:3, :3] = np.array([*header["space directions"]][:3], float).T
    affine[:3, 3] = header.get("space origin", 0)
    is_lps = header.get("space") in ("LPS", "left-posterior-superior")
    return voxels, FROM_LPS @ affine if is_lps else affine


def read_metaimage(path):
    head, _, rest = path.read_bytes().partition(b"ElementDataFile = ")
    name, _, stored = rest.partition(b"\n")
    pairs = (line.split("=") for line in head.decode().splitlines() if line.strip())
    fields = {key.strip(): value.split() for key, value in pairs}
    if name.strip() != b"LOCAL":
        stored = (path.parent / name.decode().strip()).read_bytes()
    if fields.get("CompressedData") == ["True"]:
        stored = zlib.decompress(stored)
    sizes = np.array(fields["DimSize"], int)
    voxels = np.frombuffer(stored, META_TYPES[fields["ElementType"][0][4:]], sizes.prod())
    axes, kept = len(sizes), min(len(sizes), 3)
    turn = np.array(fields.get("TransformMatrix", np.eye(axes)), float).reshape(axes, axes).T
    affine = np.eye(4)
    affine[:kept, :kept] = (turn * np.array(fields.get("ElementSpacing", 1), float))[:kept, :kept]
    affine[:kept, 3] = np.array(fields.get("Offset", [0] * axes), float)[:kept]
    return voxels.reshape(sizes, order="F"), FROM_LPS @ affine


def read_elsewhere(path):
    if path.suffix in (".nrrd", ".nhdr"):
        voxels, affine = read_nrrd(path)
    elif path.suffix in (".mha", ".mhd"):
        voxels, affine = read_metaimage(path)
    else:
        image = nibabel.load(path)
        voxels, affine = image.get_fdata(), image.affine
    return four_axes(voxels), affine


def read_here(path, folder, *options):
    """The voxels, and what `inspect` says."""
    saved = folder / "inspected.npy"
    facts = result("inspect", path, "--save", saved, "--overwrite", *options)
    return np.load(saved).transpose(3, 2, 0, 1), facts


def assert_read_as(path, folder, voxels, affine):
    found, facts = read_here(path, folder)
    np.testing.assert_array_equal(found, four_axes(voxels).astype(np.float32), str(path))
    np.testing.assert_allclose(facts["affine"], affine, atol=1e-4, err_msg=str(path))
    np.testing.assert_allclose(facts["spacing"], np.linalg.norm(affine[:3, :3], axis=0), 1e-5)
    return facts
