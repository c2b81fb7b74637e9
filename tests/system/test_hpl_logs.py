"""HPL's logs, as its variants and launchers write them."""

import pytest
from green500_files import at, green, log, trace


NVIDIA = "WC0   92160  1024   1   1   600.00   6.000e+03 ( 6.000e+03)"


@pytest.mark.parametrize(
    "hpl, message",
    [
        (log(check="FAILED"), "line 2: this run FAILED"),
        (log(check=None), "no residual check"),
        (log("MxP-R 1000 64 1 1 600 6000"), "mixed precision"),
        ("HPL-AI 1.0\n" + log(), "mixed precision"),
        ("*** HPL MxP Result ***\n", "mixed-precision"),
        (log() + log(NVIDIA), "2 runs. Choose one with --run"),
        (log(span=4200), "--run-zone"),
        (log("WR01C2R4 1000 64 1 1 600"), "line 2: a result line"),
        (log().replace("HPL_pdgesv", ""), "give --start and --end"),
    ],
)
def test_a_run_without_a_valid_score_is_refused(perwatt, hpl, message):
    assert message in green(perwatt, trace(), hpl=hpl, status=2).err


def test_run_chooses_among_logs_with_ranks_in_front(perwatt):
    text = log(check="FAILED", start=at(-9000)) + log(NVIDIA)
    labelled = "".join(f"[1,0]<stdout>:{line}\n" for line in text.splitlines())
    assert green(perwatt, trace(), "--run 2", labelled).result["gflops_per_w"] == pytest.approx(2)
    assert "FAILED" in green(perwatt, trace(), "--run 1", labelled, status=2).err


@pytest.mark.parametrize(
    "header, result",
    [
        ("T/V  SWP  N  NB  P  Q  Time  Gflops", "WRC17R4C32c 111 102600 256 2 2 600.00 6.0e+03"),
        ("T/V  N  NB  P  Q  Time  Gflops", "WC00C2R2  373504 192 2 3 600.00 6.00000e+03"),
        ("T/V  N  NB  P  Q  Time  Gflops (   per GPU)", "WC0 92160 1024 2 2 600 6e3 ( 1.5e+03)"),
        ("T/V  N  NB  P  Q  Time  CPU  Gflops", "WC16L2C64 92160 1024 1 1 600 7200.1 6e3"),
    ],
)
def test_a_result_is_read_by_its_header(perwatt, header, result):
    hpl = "T/V    : Wall time / encoded variant.\n" + log(result)
    hpl = hpl.replace("T/V N NB P Q Time Gflops", header)
    assert green(perwatt, trace(), hpl=hpl).result["gflops"] == 6000
