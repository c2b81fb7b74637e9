"""paced.py GIGACYCLES: a program that takes as long as that work would at the fake clock."""

import ctypes
import os
import sys
import time
from pathlib import Path

build = Path(__file__).resolve().parents[2] / "build" / "release"
regions = ctypes.CDLL(str(build / "lib/libperwatt_regions.so"))
policy = Path(os.environ["PERWATT_SYSROOT"], "sys/devices/system/cpu/cpufreq/policy0")
gigacycles = float(sys.argv[1])
gigahertz = int((policy / "scaling_max_freq").read_text()) / 1e6

regions.perwatt_region_begin(b"compute")
time.sleep(gigacycles / gigahertz)
regions.perwatt_region_work(b"compute", ctypes.c_double(gigacycles))
regions.perwatt_region_end(b"compute")
