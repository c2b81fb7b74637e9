"""Debian's kernels in QEMU, with a made-up processor under their cpufreq and powercap cores."""
