"""The device files and traces that memsim reads, as other simulators and people write them."""

import gzip

import pytest
from dram_checker import read_log
from memsim_files import DEVICE, DRAMSIM2, random_trace, replay, save_device


@pytest.mark.parametrize(
    "changes, message",
    [
        ({"tRCD": None}, "device.ini: tRCD is missing"),
        ({"tRP": "-3"}, "line 14: tRP is '-3'"),
        ({"tCK": "0"}, "line 9: tCK"),
        ({"tRAS": "5"}, "tRAS is '5', but must be at least tRCD"),
        ({"tREFI": "95"}, "tREFI is '95', but must be at least"),
        ({"tCCD_L": "4"}, "tCCD_L"),
        ({"rows": "100"}, "power of two"),
        ({"channel_size": "17"}, "channel_size"),
        ({"address_mapping": "rorobgbachco"}, "address_mapping"),
        ({"protocol": "HMC"}, "nothing else is modelled"),
        ({"unified_queue": "True"}, "unified_queue"),
        ({"trp": "13"}, "another value on line 14"),
    ],
)
def test_an_impossible_device_is_refused_with_its_key(perwatt, changes, message):
    save_device(perwatt, DEVICE | changes)
    assert message in perwatt("memsim trace t --device device.ini", status=2).err


@pytest.mark.parametrize(
    "line", ["0xZZ READ 0", "0x40 RAED 0", "0x40 READ", "0x40 READ -1", "0 READ 1 2", "0 READ 1e3"]
)
def test_a_malformed_request_is_refused_with_its_line(perwatt, line):
    (perwatt.folder / "t").write_text(f"0x0 READ 0\n\n{line}\n")
    run = perwatt("memsim trace t --device ddr4-3200", status=2)
    assert "t, line 3: expected" in run.err and not run.out and run.result is None


def test_files_as_people_save_them_give_the_same_result(perwatt):
    clean, _ = replay(perwatt, [(0xA40, "READ", 0), (0xFF80, "WRITE", 7)], DEVICE)
    lines = [f"\t{key.upper()}={value.lower()} ; a note\r\n" for key, value in DEVICE.items()]
    (perwatt.folder / "device.ini").write_text("\ufeff# mine\r\n\r\n" + "".join(lines))
    (perwatt.folder / "t").write_text("# mine\r\n\r\n  a40\tread\t0 # first\r\n0XFF80  Write 7")
    untidy = perwatt("memsim trace t --device device.ini --drain-writes").result
    timeless = {"host_time_s": 0, "written": ""}
    assert untidy | timeless == clean | timeless


@pytest.mark.parametrize(
    "name, text, writes",
    [
        ("k6_a.trc", "0x40 P_FETCH 0\n0x2000 P_LOCK_RD 0\n0x4000 P_LOCK_WR 0\n", 0),
        ("mase_a.trc", "0x40 IFETCH  0\n0x2000 READ    0\n0x4000 WRITE   0\n", 1),
        ("misc_a.trc", "0x4000 write 1234\n0x40 read\n0x2000 read\n", 1),
        ("a.trc", "0x40 read\n0x2000 read\n0x4000 write 00ff00ff00ff00ff\n", 1),
        ("ramulator", "0x40 R\n0x2000 R\n0x4000 W\n", 1),
        ("ramulator2", "LD 64\nLD 0x2000\nST 16384\n", 1),
    ],
)
def test_each_simulators_trace_is_read(perwatt, name, text, writes):
    (perwatt.folder / name).write_text(text)
    result = perwatt(f"memsim trace {name} --device ddr3-1333 --log log").result
    accepted = [e for e in read_log(perwatt.folder / "log")[0] if e.name.startswith("accept")]
    assert sorted(event.address for event in accepted) == [0x40, 0x2000, 0x4000]
    assert [event.cycle for event in accepted] == [0, 1, 2]
    assert (result["reads"], result["writes"]) == (3 - writes, writes)


@pytest.mark.parametrize(
    "system, keys",
    [
        (
            None,
            "channels=1 address_mapping=chrocobgbara queue_structure=PER_RANK "
            "cmd_queue_size=16 trans_queue_size=32 channel_size=2048",
        ),
        (
            "NUM_CHANS=2 ; two\nROW_BUFFER_POLICY=close_page\nADDRESS_MAPPING_SCHEME=scheme7\n"
            "QUEUING_STRUCTURE=per_rank_per_bank\nTRANS_QUEUE_DEPTH=16\nCMD_QUEUE_DEPTH=8\n",
            "row_buf_policy=CLOSE_PAGE address_mapping=rocorabgbach channel_size=1024",
        ),
    ],
)
def test_dramsim2s_files_describe_the_same_memory(perwatt, system, keys):
    chip = "protocol=DDR3 bankgroups=1 banks_per_group=8 rows=8192 columns=1024 CWL=14 VDD=1.5 "
    same = DEVICE | dict(item.split("=") for item in (chip + keys).split())
    expected, _ = replay(perwatt, random_trace(0), same)
    (perwatt.folder / "part.ini").write_text(DRAMSIM2)
    (perwatt.folder / "system.ini").write_text(system or "")
    words = "memsim trace t --device part.ini --drain-writes" + " --system system.ini" * bool(
        system
    )
    run = perwatt(words)
    for key in ("ranks", "cycles", "activates", "refreshes", "energy_j"):
        assert run.result[key] == expected[key], key
    assert "VDD=1.5" in run.err and ("scheme2" in run.err) == (not system)
    assert perwatt(words + " --with tRRD=30").result["cycles"] > expected["cycles"]
    assert "tCCD is '-1'" in perwatt(words + " --with tCCD=-1", status=2).err


def test_the_gather_study_takes_a_dramsim2_chip_with_short_bursts(perwatt):
    (perwatt.folder / "part.ini").write_text(DRAMSIM2.replace("BL=8", "BL=4"))
    results = perwatt("memsim gather stencil:400:5 --device part.ini --channels 4").result[
        "results"
    ]
    assert all(result["verified"] for result in results)
    assert {r["width_bits"] for r in results if r["memory"] == "gather"} == {16, 32}


def test_what_a_dramsim3_file_lacks_is_assumed_and_named(perwatt):
    expected, _ = replay(perwatt, random_trace(0), DEVICE | {"tRFC": "74", "IDD4R": "45"})
    save_device(perwatt, DEVICE | {"tRFC": "", "VDD": None, "IDD4R": "10"})
    run = perwatt("memsim trace t --device device.ini --drain-writes")
    assert run.result["energy_j"] == expected["energy_j"] and not expected["warnings"]
    assert "tRFC=74, VDD=1.2" in run.err and "IDD4R is below" in run.result["warnings"][0]


def test_a_compressed_trace_is_read_unless_it_is_cut_short(perwatt):
    clean, _ = replay(perwatt, random_trace(0), DEVICE)
    packed = gzip.compress((perwatt.folder / "t").read_bytes().replace(b"\n", b"\r\n"))
    (perwatt.folder / "t.gz").write_bytes(packed)
    words = "memsim trace t.gz --device device.ini --drain-writes"
    assert perwatt(words).result["energy_j"] == clean["energy_j"]
    (perwatt.folder / "t.gz").write_bytes(packed[:-4])
    assert "cut short" in perwatt(words, status=2).err
