"""The guest as a compute node, with perwatt installed and two ordinary users."""

import shutil
from contextlib import closing, contextmanager

from built import BUILD
from rigs.kernel.guest import Guest

SERIES = ["6.1", "6.12"]
DRIVERS = ["acpi-cpufreq", "cppc_cpufreq", "intel_pstate", "intel_cpufreq"]
BASE_KHZ = 2_400_000
TURBO_KHZ = 3_000_000
NO_MAXIMUM = 2**31 - 1

# The sudoers file has the defaults of Debian's. The host's own may not be readable.
INSTALL = r"""
mkdir -p /opt/perwatt/bin
cp /run/share/perwatt* /opt/perwatt/bin
printf '%s\n' root:*:0:0::/tmp:/bin/sh alice:*:2001:2001::/tmp:/bin/sh \
  bob:*:2002:2002::/tmp:/bin/sh >/etc/passwd
printf '%s\n' root:*:0: perwatt:*:2000:alice,bob alice:*:2001: bob:*:2002: >/etc/group
rm -f /etc/sudoers
mount -t tmpfs -o mode=755 tmpfs /etc/sudoers.d
printf '%s\n' 'Defaults env_reset, use_pty, secure_path=/usr/sbin:/usr/bin:/sbin:/bin' \
  '@includedir /etc/sudoers.d' >/etc/sudoers
chmod 440 /etc/sudoers
echo +cpuset >/sys/fs/cgroup/cgroup.subtree_control
"""
# All that a test may have left. Reloading the module resets the processor.
RESET = """
for job in /sys/fs/cgroup/*/cgroup.kill; do [[ ! -e $job ]] || echo 1 >"$job"; done
for job in /sys/fs/cgroup/*/cgroup.freeze; do [[ ! -e $job ]] || echo 0 >"$job"; done
rm -rf /run/systemd /run/perwatt /etc/perwatt /etc/sudoers.d/*
echo 1 >$cpu/cpu3/online
[[ ! -e $hidden ]] || busybox rmmod testcpu
"""
SWITCHES = "$cpu/cpufreq/boost $cpu/cpufreq/policy*/boost $cpu/intel_pstate/*"


class Node(Guest):
    def install(self):
        for program in ["perwatt", "perwatt-helper"]:
            shutil.copy(BUILD / program, self.share)
        self.await_status()
        self(INSTALL)

    def reset(self, driver="intel_pstate", **parameters):
        """`parameters` are those of the module."""
        self.driver = driver
        words = " ".join(f"{name}={value}" for name, value in parameters.items())
        self(f"{RESET}\nbusybox insmod /run/share/testcpu.ko driver={driver} {words}")
        return self

    def settings(self):
        """Each CPU's hidden requests, the whole RAPL register, and every switch."""
        shown = self(f"cd $hidden; show requests power_limit {SWITCHES}").out
        lines = [line.split() for line in shown.splitlines()]
        requests = [(int(least), int(most)) for _, least, most in lines[:4]]
        switches = dict(lines[5:])
        if self.driver == "cppc_cpufreq":
            # At each switch of boost this driver itself turns "no maximum" into the new top.
            top = TURBO_KHZ if switches["cpufreq/boost"] == "1" else BASE_KHZ
            requests = [(least, NO_MAXIMUM if most == top else most) for least, most in requests]
        return {"requests": requests, "power_limit": hex(int(lines[4][1])), **switches}

    def leaves_all_as_found(self, script, status=0):
        found = self.settings()
        run = self(script, status)
        assert self.settings() == found and self("no_journal", None).returncode == 0
        return run

    def write_site_file(self, text):
        (self.share / "site.toml").write_text(text)
        self("install -D -m 644 /run/share/site.toml /etc/perwatt/site.toml")

    def switch_boost(self, is_on):
        if self.driver.startswith("intel"):
            return self(f"echo {int(not is_on)} >$cpu/intel_pstate/no_turbo")
        return self(f"echo {int(is_on)} >$cpu/cpufreq/boost")

    def request(self, policy, **limits):
        """As an administrator would, with min or max in kHz. Waits for the kernel to show it."""
        folder = f"$cpu/cpufreq/policy{policy}"
        writes = [f"echo {khz} >{folder}/scaling_{which}_freq" for which, khz in limits.items()]
        # Writing the governor makes the kernel apply all requests at once.
        self("\n".join([*writes, f"echo $(<{folder}/scaling_governor) >{folder}/scaling_governor"]))


@contextmanager
def booted(series, folder):
    with closing(Node(series, folder)) as node:
        node.install()
        yield node
