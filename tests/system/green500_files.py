"""An HPL log and a meter's trace of one run, which tests vary."""

from datetime import datetime, timedelta


START = datetime(2024, 1, 31, 10)


def log(result="WR01C2R4 175000 192 2 2 600.00 6.0000e+03", check="PASSED", start=START, span=600):
    return (
        f"T/V N NB P Q Time Gflops\n{result}\nHPL_pdgesv() start time {start.ctime()}\n"
        f"HPL_pdgesv() end time   {(start + timedelta(seconds=span)).ctime()}\n"
        + (f"||Ax-b||_oo/(eps*N)= 0.002 ...... {check}\n" if check else "")
    )


def at(second):
    return START + timedelta(seconds=second)


def draw(second):
    """3 kW in the core phase, so that a misplaced phase shows."""
    return 3000 if 0 <= second <= 600 else 500


def trace(header="time,power_w", row=lambda s: f"{at(s)},{draw(s)}", seconds=range(-60, 661, 5)):
    return header + "\n" + "".join(row(second) + "\n" for second in seconds)


def green(perwatt, power, options="", hpl=log(), status=0):
    (perwatt.folder / "power.csv").write_text(power, newline="")
    (perwatt.folder / "hpl.out").write_text(hpl, newline="")
    return perwatt(f"green500 --power power.csv --hpl-log hpl.out {options}", status=status)


def counters(s):
    return f"{at(s)},{(s + 60) / 3.6},{(s + 60) / 1.8 + 1e6}"
