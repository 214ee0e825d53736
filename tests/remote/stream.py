"""The library's streams and outputs, through ctypes."""

import ctypes
import random
from ctypes import c_bool, c_int64, c_size_t, c_uint64, c_void_p

from barn._lib import Handle, bind, c, encode_all, function


class Range(ctypes.Structure):
    _fields_ = [("offset", c_uint64), ("size", c_uint64), ("out", c_void_p)]


# These are in src/io/stream.h, for which there are no bindings.
Error = ctypes.POINTER(c.barn_error)
stream_open = bind("barn_stream_open_replicas", lambda: (c_void_p, c_void_p, Error))
stream_close = bind("barn_stream_close", lambda: (None, c_void_p))
stream_size = bind("barn_stream_size", lambda: (c_int64, c_void_p))
stream_read_at = bind("barn_stream_read_at", lambda: (c_bool, c_void_p, c_uint64, c_size_t, c_void_p, c_void_p, Error))
stream_read_ranges = bind("barn_stream_read_ranges", lambda: (c_bool, c_void_p, c_void_p, c_size_t, c_void_p, Error))
output_save = function("barn_output_save")

CONTENT = random.Random(0).randbytes(5_000_000)


class Stream(Handle):
    def __init__(self, *replicas):
        super().__init__(0, stream_close)
        self._as_parameter_ = c_void_p(stream_open(encode_all(replicas)))

    def all(self):
        out = ctypes.create_string_buffer(stream_size(self))
        stream_read_at(self, 0, len(out), out, None)
        return out.raw

    def check(self, spans):
        """Read (offset, size) pairs in one batch, and compare them with CONTENT."""
        outs = [ctypes.create_string_buffer(size) for _, size in spans]
        ranges = [Range(*span, ctypes.addressof(out)) for span, out in zip(spans, outs, strict=True)]
        stream_read_ranges(self, (Range * len(ranges))(*ranges), len(ranges), None)
        assert [out.raw for out in outs] == [CONTENT[offset : offset + size] for offset, size in spans]


def scattered(count, longest=3000):
    """Spans in no order, of which some are empty and some overlap."""
    chance = random.Random(count)
    spans = [(chance.randrange(len(CONTENT) - longest), chance.randrange(longest)) for _ in range(count)]
    return [*spans, (7, 0), (10, 100), (20, 10), (25, 200), (len(CONTENT) - 1, 1)]


def save(url, content, new=False):
    output_save(url.encode(), int(new), content, len(content))
