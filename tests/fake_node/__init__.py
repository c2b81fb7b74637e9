"""A machine made of files, with live counters and the kernel's rules for writes."""

from fake_node.node import FakeNode

__all__ = ["FakeNode"]
