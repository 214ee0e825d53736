import sys
from pathlib import Path

for number, spans in enumerate([[(0, 9), (10, 10), (900, 999)], [(900, 999), (0, 10)], [(0, 999)]]):
    parts = [f"\r\n--cut\r\nContent-Range: bytes {a}-{b}/1000\r\n\r\n{'x' * (b - a + 1)}" for a, b in spans]
    Path(sys.argv[1], str(number)).write_text(f"{chr(7 + number)}{''.join(parts)}\r\n--cut--\r\n")
