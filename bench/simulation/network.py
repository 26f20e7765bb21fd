"""The modelled networks, as SimGrid's platform files. Hosts are named by their ranks."""

import math

LATENCY = 1.5e-6
BITS_A_SECOND = 100e9
NODES_A_SWITCH = 16

# Flows share each link fairly, with none of TCP's windows or corrections.
MODEL = {
    "network/model": "CM02",
    "network/TCP-gamma": "1e12",
    "network/crosstraffic": "0",
    "surf/precision": "1e-9",
}
# For the peers, what node.hpp does for our programs: all processor time counts as it is measured,
# and messages of under 64 KiB leave at once.
MPI_MODEL = {
    "network/model": "CM02",
    "smpi/host-speed": "1Gf",
    "smpi/cpu-threshold": "0",
    "smpi/test": "0",
    "smpi/iprobe": "0",
    "smpi/wtime": "0",
    "smpi/async-small-thresh": "65536",
    "smpi/send-is-detached-thresh": "65536",
    "smpi/coll-selector": "mpich",
}


def platform(hosts: int, links: str) -> str:
    settings = "".join(f'<prop id="{key}" value="{value}"/>' for key, value in MODEL.items())
    return f"""<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1"><config>{settings}</config><zone id="world" routing="Full">
<cluster id="nodes" prefix="" suffix="" radical="0-{hosts - 1}" speed="1Gf" {links}
  sharing_policy="SPLITDUPLEX" loopback_bw="10GBps" loopback_lat="0"/>
</zone></platform>
"""


def fat_tree(nodes: int) -> str:
    """Two levels with full bisection. A message between two switches crosses four links."""
    switches = math.ceil(nodes / NODES_A_SWITCH)
    shape = f"2;{NODES_A_SWITCH},{switches};1,{NODES_A_SWITCH};1,1"
    links = f'bw="{BITS_A_SECOND:.0f}bps" lat="{LATENCY / 4}s"'
    tree = f'topology="FAT_TREE" topo_parameters="{shape}"'
    return platform(switches * NODES_A_SWITCH, f"{links} {tree}")


def pair(latency: float, bytes_a_second: float) -> str:
    """Two nodes, with two links between them."""
    return platform(2, f'bw="{bytes_a_second:.0f}Bps" lat="{latency / 2}s"')
