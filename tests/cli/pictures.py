"""Results that are spelt out as dicts, and ways to measure their pictures."""

import json

import numpy as np

BLUE, ORANGE, VIRIDIS_ENDS = (0x3F, 0x90, 0xDA), (0xFF, 0xA9, 0x0E), [(0x44, 0x01, 0x54), (0xFD, 0xE7, 0x25)]
LEFT, RIGHT = 2 * 88, 2 * 616  # of the frame, in pixels
BLACK, RED, BAR = (0, 0, 0), (255, 0, 0), (148, 148, 148)
TOP, BOTTOM, SHORT_BOTTOM, PANEL_TOP = 76, 880, 664, 688  # of the frames, in pixels
THIRDS = (1 / 6, 1 / 2, 5 / 6)


def histogram(values, variances=0, low=0, high=1, label=None):
    cells = np.pad(np.array(values, float), 1)
    axes = [
        {"type": "regular", "lower": low, "upper": high, "bins": n, "metadata": {"label": label}}
        for n in np.shape(values)
    ]
    text = json.dumps({"values": cells.tolist(), "variances": (0 * np.nan_to_num(cells) + variances).tolist()})
    return {"axes": axes, "storage": json.loads(text, parse_constant=lambda word: word.lower().replace("inity", ""))}


def outputs(variations=None, **histograms):
    varied = {name: outputs(h=histogram(values)) for name, values in (variations or {}).items()}
    return {"events": 1, "cutflow": [], "histograms": histograms, "variations": varied}


def sample(values, variations=None, **keys):
    return outputs(variations, h=histogram(values)) | {"cross_section": "nan", "luminosity": "nan"} | keys


def rows_of(image, colour, share):
    """The rows that have a colour, at some share of the frame's width."""
    return np.flatnonzero((abs(image[:, round(LEFT + share * (RIGHT - LEFT))] - colour) < 3).all(axis=1))


def height(image, colour, share, top, bottom=BOTTOM):
    """Where a line or a point lies on a scale from 0 to `top`."""
    rows = rows_of(image[TOP + 20 : bottom - 20], colour, share) + TOP + 20.5
    return top * (bottom - rows.mean()) / (bottom - TOP)


def in_panel(image, colour, share, low, high):
    rows = rows_of(image[PANEL_TOP + 20 : BOTTOM - 20], colour, share) + PANEL_TOP + 20.5
    return low + (high - low) * (BOTTOM - rows) / (BOTTOM - PANEL_TOP)
