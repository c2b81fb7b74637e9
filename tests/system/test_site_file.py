"""/etc/perwatt/site.toml, as administrators write it."""

import pytest

DECLARED = '[declared]\ncpu-clock = { min = "2GHz", max = "2.5GHz" }\n'


@pytest.fixture
def held_node(perwatt, mounted_node):
    """Its firmware holds the CPUs at 1.5 GHz and says so, which makes perwatt read the file."""
    node = mounted_node(packages=1)
    for policy in node.policies:
        policy.request = {"min": 2_000_000, "max": 2_500_000}
        policy.firmware_limit = 1_500_000
        node.tree.add(policy.folder, {"bios_limit": 1_500_000})
    (node.root / "etc/perwatt").mkdir(parents=True)
    return node.serve()


def run_with(perwatt, text, status):
    (perwatt.sysroot / "etc/perwatt/site.toml").write_bytes(text.encode())
    return perwatt("measure --set cpu-clock=1GHz", "true", status=status)


def test_limits_that_are_hidden_must_be_declared(perwatt, held_node):
    assert "The firmware holds the CPUs at 1.5GHz" in run_with(perwatt, "", 1).err
    assert held_node.tree.write_log == []


@pytest.mark.parametrize(
    "text",
    [
        DECLARED,
        "\ufeff# Ours\r\n\r\n" + DECLARED.replace("\n", "\r\n"),
        "[declared.cpu-clock]\nmax = '2500 mhz'\nmin = '2000MHz'",
    ],
)
def test_declared_limits_are_put_back(perwatt, held_node, text):
    found = held_node.settings()
    run_with(perwatt, text, 0)
    assert held_node.tree.write_log and held_node.settings() == found


@pytest.mark.parametrize(
    "text, cause",
    [
        ("\n[bound]", "Did you mean bounds"),
        ('[bounds]\ncpu-clok = "2GHz"', "Did you mean cpu-clock"),
        ("[bounds]\ncpu-clock = 2000", "with its unit"),
        ("[bounds]\ncpu-clock = 2GHz", "Error while parsing"),
        ('[bounds]\ncpu-cap = { min = "200W", max = "100W" }', "min is above max"),
        ('[bounds]\ncpu-cap = { most = "200W" }', "'most' is not one of: min, max"),
        ('[helper]\nknobs = "cpu-clock"', "a list of names"),
        ('[helper]\nknobs = ["fan"]', "'fan' is not one of"),
        ("\nhelper = 1", "must be a table"),
    ],
)
def test_a_mistake_is_named_with_its_line(perwatt, held_node, text, cause):
    message = " ".join(run_with(perwatt, text, 1).err.replace("'?", "").split())
    assert "site.toml:2: " in message and cause in message.replace("mean '", "mean ")
    assert held_node.tree.write_log == []
