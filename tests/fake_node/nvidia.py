"""The GPUs behind the fake NVML library."""

UPDATE_PERIOD = 0.1


class NvidiaGpu:
    def __init__(self, node, index, watts, model):
        self.watts = watts
        self.uuid = f"GPU-{index}{index}abcdef-0000-0000-0000-000000000000"
        self.folder = f"fake-nvml/{index}"
        counter = node.counter(lambda: self.watts, joules=1e6)
        node.tree.add("fake-nvml", {"count": index + 1})
        node.tree.add(
            self.folder,
            {
                "name": model,
                "uuid": self.uuid,
                "energy_mj": lambda: int(1000 * counter.joules(UPDATE_PERIOD)),
                "power_mw": lambda: int(1000 * self.watts),
                "field_186_scope_0": lambda: int(1000 * self.watts),
            },
        )
