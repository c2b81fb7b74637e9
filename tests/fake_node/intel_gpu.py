"""Intel's Data Center GPU Max, with two tiles, as the i915 and xe drivers show it in hwmon."""

REST_OF_CARD_WATTS = 60


def add_intel_gpu(node, driver, number, tile_watts):
    """The chips are numbered against the order of the cards' PCI addresses."""

    def microjoules(watts):
        counter = node.counter(lambda: watts * node.load, joules=1e5)
        return lambda: int(counter.joules() * 1e6)

    card = microjoules(sum(tile_watts) + REST_OF_CARD_WATTS)
    device = {
        "device/uevent": f"DRIVER={driver}\nPCI_SLOT_NAME=000{number}:18:00.0",
        f"device/drm/renderD{128 + number}/dev": f"226:{128 + number}",
    }
    if driver == "xe":
        tiles = {f"device/tile{tile}/gt{tile}/id": tile for tile in range(len(tile_watts))}
        chips = [{"name": "xe", "energy2_label": "pkg", "energy2_input": card} | tiles]
    else:
        chips = [{"name": "i915", "energy1_input": card}]
        for tile, watts in enumerate(tile_watts):
            chips.append({"name": f"i915_gt{tile}", "energy1_input": microjoules(watts)})
    for offset, files in enumerate(chips):
        node.tree.add(f"class/hwmon/hwmon{90 - 3 * number + offset}", files | device)
