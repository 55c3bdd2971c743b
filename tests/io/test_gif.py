"""GIF, with Pillow as the oracle."""

import numpy as np
from PIL import Image, ImageSequence
from support.images import assert_decoded, noise, pillow_values


def pillow_frames(path, mode):
    with Image.open(path) as image:
        frames = np.stack(
            [np.asarray(frame.convert(mode)) for frame in ImageSequence.Iterator(image)]
        )
    return frames.reshape(*frames.shape[:3], -1)


def test_pictures(tmp_path):
    colour = Image.fromarray(noise(37, 21, 3)).convert("P")
    grey = Image.fromarray(noise(37, 21, high=20) * 9)
    kinds = [(colour, "RGB", {"interlace": False}), (colour, "RGB", {"comment": "words" * 99})]
    kinds += [(colour, "RGBA", {"transparency": colour.getpixel((3, 3))}), (grey, "L", {})]
    expected = {}
    for index, (picture, mode, options) in enumerate(kinds):
        path = tmp_path / f"{index}.gif"
        picture.save(path, **options)
        expected[path] = pillow_values(path, mode)
    assert [image.alpha for image in assert_decoded(expected).values()] == [
        False,
        False,
        True,
        False,
    ]


def test_each_frame_is_drawn_over_what_the_last_one_left(tmp_path):
    expected = {}
    for mode, shape in (("L", (20, 24)), ("RGB", (20, 24, 3))):
        frames = [noise(*shape, high=3) * 100 for _ in range(4)]
        for index, frame in enumerate(frames):
            frame[index * 3 : index * 3 + 5, 4 + index : 12] = 50
        first, *rest = map(Image.fromarray, frames)
        for disposal in range(4):
            path = tmp_path / f"{mode}{disposal}.gif"
            first.save(path, save_all=True, append_images=rest, disposal=[1, disposal, disposal, 1])
            expected[path] = pillow_frames(path, mode)
    assert_decoded(expected)
