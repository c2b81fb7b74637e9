"""A device cgroup for each process, as Slurm makes for srun --gpus-per-task."""

from pathlib import Path

from fake_node.tree import fusepy

VARIABLE = "FAKE_ALLOWED_DEVICES"


class DeviceCgroups:
    """Denies a process the files of every device that its VARIABLE does not list."""

    def __init__(self, node, files_by_device):
        self.files_by_device = files_by_device
        for path in set().union(*files_by_device) - set(node.tree.readers):
            node.devices.add("", {path: ""})
        node.tree.forbidden = node.devices.forbidden = self

    def __contains__(self, path):
        process = fusepy.fuse_get_context()[2]
        entries = Path(f"/proc/{process}/environ").read_text().split("\0")
        allowed = dict(entry.split("=", 1) for entry in entries if "=" in entry).get(VARIABLE)
        return allowed is not None and any(
            path in files and str(device) not in allowed.split(",")
            for device, files in enumerate(self.files_by_device)
        )
