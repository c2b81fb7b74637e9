"""Devices and traces for memsim, which tests vary."""

import random

from dram_checker import read_log


# Two channels of two ranks. Every timing differs from the others, so none can hide behind one.
DEVICE = dict(
    item.split("=")
    for item in """
    protocol=DDR4 bankgroups=2 banks_per_group=4 rows=128 columns=128 device_width=8 BL=8
    tCK=1.25 AL=0 CL=15 CWL=11 tRCD=13 tRP=12 tRAS=29 tRTP=10 tWR=14 tRTRS=2 tFAW=37
    tCCD_S=5 tCCD_L=7 tRRD_S=6 tRRD_L=9 tWTR_S=3 tWTR_L=8 tRFC=90 tREFI=900
    VDD=1.2 IDD0=60 IDD2N=30 IDD3N=45 IDD4R=160 IDD4W=150 IDD5AB=240
    channel_size=2 channels=2 bus_width=64 address_mapping=rorabgbachco
    row_buf_policy=OPEN_PAGE cmd_queue_size=4 trans_queue_size=16""".split()
)


def random_trace(seed, length=700):
    """Spells of scattered, neighbouring and repeated addresses, some with writes and pauses."""
    draw = random.Random(seed)
    entries, cycle = [], 0
    while len(entries) < length:
        base, span = draw.randrange(1 << 16), draw.choice([3, 40, 1 << 16])
        stride, writes = draw.choice([1, 1, 512]), draw.choice([0, 0.3, 0.9])
        cycle += draw.choice([0, 0, 0, 50, 3000])
        for _ in range(draw.randrange(5, 90)):
            address = 64 * ((base + stride * draw.randrange(span)) % (1 << 16))
            entries.append((address, "WRITE" if draw.random() < writes else "READ", cycle))
    return entries


def save_device(perwatt, keys):
    lines = [f"{key} = {value}\n" for key, value in keys.items() if value is not None]
    (perwatt.folder / "device.ini").write_text("[device]\n" + "".join(lines))


def replay(perwatt, entries, keys):
    save_device(perwatt, keys)
    (perwatt.folder / "t").write_text("".join("{:#x} {} {}\n".format(*entry) for entry in entries))
    run = perwatt("memsim trace t --device device.ini --drain-writes --log log")
    return run.result, read_log(perwatt.folder / "log")


DRAMSIM2 = """; invented
NUM_BANKS=8
NUM_ROWS=8192
NUM_COLS=1024
DEVICE_WIDTH=8
REFRESH_PERIOD=1125
tCK=1.25 ;*
""" + "\n".join(
    """CL=15 AL=0 BL=8 tRAS=29; tRCD=13 tRRD=6 tRC=41 tRP=12 tCCD=5 tRTP=10 tWTR=3 tWR=14 tRTRS=2
    tRFC=90 tFAW=37 tCMD=1 IDD0=60 IDD2N=30 IDD3N=45 IDD4R=160 IDD4W=150 IDD5=240""".split()
)
