#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What a device on its own ports makes of Ethernet frames, as Scapy builds and reads them.

Under the sandbox, with ASan, and with driver/replay.c in place of DPDK.
"""
import os
import select
import socket
import subprocess
import sys
import traceback
import zlib

from scapy.layers.inet import IP, UDP, IPOption_NOP
from scapy.layers.inet6 import (ICMPv6ND_NA, ICMPv6ND_NS, ICMPv6NDOptDstLLAddr,
                                ICMPv6NDOptSrcLLAddr, IPv6)
from scapy.layers.l2 import ARP, Ether

sys.path.append(os.path.join(os.path.dirname(__file__), "../../both/conformance"))

import wire

OWN_MAC, PEER_MAC, OTHER_MAC = "02:00:00:00:00:01", "02:00:00:00:00:02", "02:00:00:00:00:03"
OWN4, OWN6, GATEWAY4, GATEWAY6 = "10.9.0.1", "fd00:9::1", "10.9.0.254", "fe80::fe"
RAW_ETHERNET = 0x88b6
PATIENCE = 30


class Device:
    def __init__(self, *options):
        self.cable, far_end = socket.socketpair(type=socket.SOCK_SEQPACKET)
        asan = subprocess.check_output(["gcc", "-print-file-name=libasan.so"], text=True).strip()
        self.process = subprocess.Popen(
            ["metaroce", "run", *options, "--dpdk", str(far_end.fileno()), "--address",
             f"{OWN6}/64,{OWN4}/24", "--gateway", f"{GATEWAY4},{GATEWAY6}", "ibv_asyncwatch"],
            pass_fds=[far_end.fileno()], stdout=subprocess.DEVNULL,
            env=os.environ | {"LD_PRELOAD": asan, "ASAN_OPTIONS": "detect_leaks=0"})
        far_end.close()
        self.announcements = [self.receive() for _ in range(3)]

    def receive(self):
        assert select.select([self.cable], [], [], PATIENCE)[0], "no frame came"
        frame = self.cable.recv(4096)
        assert frame, "the device has ended"
        return Ether(frame)

    def answers(self, *frames):
        """All that comes back before the answer to a last frame that is known to get one."""
        answers = []
        for frame in (*frames, arp_request(psrc="0.0.0.0", hwsrc="02:00:00:00:00:ff")):
            self.cable.send(bytes(frame))
            while select.select([self.cable], [], [], 0)[0]:
                answers.append(self.receive())
        while not any(answer.dst == "02:00:00:00:00:ff" for answer in answers):
            answers.append(self.receive())
        return [answer for answer in answers if answer.dst != "02:00:00:00:00:ff"]

    def next_with(self, layer):
        """Questions for a neighbour are repeated, and can come in between."""
        while layer not in (frame := self.receive()):
            pass
        return frame


def ether(**fields):
    return Ether(**{"src": PEER_MAC, "dst": OWN_MAC} | fields)


def arp_request(**fields):
    return ether(dst="ff:ff:ff:ff:ff:ff") / ARP(
        **{"hwsrc": PEER_MAC, "psrc": "10.9.0.2", "pdst": OWN4} | fields)


def solicitation(src="fd00:9::2", hlim=255, option=ICMPv6NDOptSrcLLAddr(lladdr=PEER_MAC), **fields):
    return (ether(dst="33:33:ff:00:00:01") / IPv6(src=src, dst="ff02::1:ff00:1", hlim=hlim) /
            ICMPv6ND_NS(**{"tgt": OWN6} | fields) / option)


def echo(ip, **udp):
    """An echo request of Meta-RoCE's, which the hub answers."""
    body = bytes(wire.Base(opcode=wire.CONTROL, dest_qp=5, source_qp=7) /
                 wire.Control(type=wire.ECHO_REQUEST) / wire.Echo())
    return (ether() / ip / UDP(**{"sport": 50000, "dport": 2766} | udp) /
            (body + zlib.crc32(body).to_bytes(4, "little")))


def has_right_checksum(frame, layer, name):
    fresh = frame.copy()
    setattr(fresh[layer], name, None)
    return getattr(Ether(bytes(fresh))[layer], name) == getattr(frame[layer], name)


def test_addresses_are_announced(device):
    arp, global_address, link_local = sorted(
        device.announcements, key=lambda frame: "" if ARP in frame else frame.tgt)
    assert (arp.dst, arp[ARP].psrc, arp[ARP].pdst) == ("ff:ff:ff:ff:ff:ff", OWN4, OWN4)
    assert (global_address.tgt, link_local.tgt) == (OWN6, "fe80::ff:fe00:1")
    assert (global_address[IPv6].dst, global_address.S, global_address.O) == ("ff02::1", 0, 1)


def test_arp_request_is_answered(device):
    reply, = device.answers(arp_request())
    assert (reply.dst, reply.op, reply.hwsrc, reply.psrc, reply.pdst) == (
        PEER_MAC, 2, OWN_MAC, OWN4, "10.9.0.2")


def test_solicitation_is_answered(device):
    reply, = device.answers(solicitation())
    assert (reply.dst, reply[IPv6].dst, reply.hlim) == (PEER_MAC, "fd00:9::2", 255)
    assert (reply.tgt, reply.S, reply[ICMPv6NDOptDstLLAddr].lladdr) == (OWN6, 1, OWN_MAC)
    assert has_right_checksum(reply, ICMPv6ND_NA, "cksum")


def test_address_is_defended(device):
    reply, = device.answers(solicitation(src="::", option=b""))
    assert (reply[IPv6].dst, reply.tgt, reply.S) == ("ff02::1", OWN6, 0)


def test_wrong_questions_get_no_answer(device):
    assert not device.answers(
        arp_request(pdst="10.9.0.7"), arp_request(hwtype=6), arp_request(op=2),
        arp_request(hwsrc="01:00:5e:00:00:01"), solicitation(tgt="fd00:9::7"),
        solicitation(hlim=254), solicitation(cksum=1), solicitation(code=1),
        solicitation(tgt=f"::ffff:{OWN4}"), solicitation(option=bytes([1, 0]) + bytes(6)),
        solicitation(option=bytes([1, 2]) + bytes(6)))


def test_ipv4_gateway_is_asked_for_and_followed(device):
    device.cable.send(bytes(echo(IP(src="10.8.0.2", dst=OWN4))))
    question = device.next_with(ARP)
    assert (question.op, question.psrc, question.pdst) == (1, OWN4, GATEWAY4)
    for mac in (PEER_MAC, OTHER_MAC):
        device.cable.send(bytes(ether() / ARP(op=2, hwsrc=mac, psrc=GATEWAY4, pdst=OWN4)))
        if mac == OTHER_MAC:
            device.cable.send(bytes(echo(IP(src="10.8.0.2", dst=OWN4))))
        reply = device.next_with(UDP)
        assert (reply.dst, reply[IP].dst, reply.dport, reply[IP].flags) == (
            mac, "10.8.0.2", 2766, "DF")
        assert has_right_checksum(reply, IP, "chksum")


def test_ipv6_gateway_is_asked_for(device):
    device.cable.send(bytes(echo(IPv6(src="fd00:8::2", dst=OWN6))))
    question = device.next_with(ICMPv6ND_NS)
    assert (question.dst, question[IPv6].dst, question.tgt) == (
        "33:33:ff:00:00:fe", "ff02::1:ff00:fe", GATEWAY6)
    assert has_right_checksum(question, ICMPv6ND_NS, "cksum")
    device.cable.send(bytes(ether() / IPv6(src=GATEWAY6, dst=OWN6) / ICMPv6ND_NA(tgt=GATEWAY6) /
                            ICMPv6NDOptDstLLAddr(lladdr=OTHER_MAC)))
    reply = device.next_with(UDP)
    assert (reply.dst, reply[IPv6].dst) == (OTHER_MAC, "fd00:8::2")


def test_malformed_packets_are_dropped(device):
    """The hub answers in order, so the first answer must be to the one good request."""
    ends = {"src": "10.9.0.2", "dst": OWN4}
    elsewhere = echo(IP(**ends))
    elsewhere.dst = OTHER_MAC
    device.answers(arp_request())
    for frame in (elsewhere, echo(IP(**ends, chksum=1)), echo(IP(**ends, flags="MF")),
                  echo(IP(**ends, frag=1)), echo(IP(**ends, len=1400)), echo(IP(**ends, version=5)),
                  echo(IP(**ends, options=[IPOption_NOP()] * 4)), echo(IP(**ends), len=8),
                  echo(IP(**ends), len=1400), echo(IP(**ends), dport=2767),
                  echo(IP(src="10.9.0.2", dst="10.9.0.7")), echo(IP(src="224.0.0.9", dst=OWN4)),
                  echo(IPv6(src="::ffff:10.9.0.2", dst=f"::ffff:{OWN4}")),
                  echo(IP(**ends), sport=50001)):
        device.cable.send(bytes(frame))
    assert device.next_with(UDP).sport == 50001


def test_no_cut_or_changed_frame_does_harm(device):
    for model in map(bytes, (arp_request(), solicitation(), echo(IP(src="10.9.0.2", dst=OWN4)),
                             echo(IPv6(src="fd00:9::2", dst=OWN6)),
                             echo(IPv6(src="fd00:9::2", dst=OWN6), dport=4791))):
        device.answers(*(model[:length] for length in range(1, len(model))),
                       *(model[:at] + bytes([value]) + model[at + 1:]
                         for at in range(len(model)) for value in (0, 1, 0x7f, 0xff)))
    assert device.process.poll() is None


def test_raw_ethernet_to_a_group_is_dropped(_):
    """The hub answers in order, so the first answer must be to the one unicast request."""
    device = Device("--set", "encapsulation=ethernet")
    request = bytes(wire.Base(opcode=wire.CONTROL, dest_qp=5, source_qp=7) /
                    wire.Control(type=wire.ECHO_REQUEST) / wire.Echo()).ljust(46, b"\0")
    try:
        for dst, src in (("ff:ff:ff:ff:ff:ff", OTHER_MAC), ("01:00:5e:00:00:01", OTHER_MAC),
                         (OWN_MAC, PEER_MAC)):
            device.cable.send(bytes(Ether(src=src, dst=dst, type=RAW_ETHERNET) / request))
        while (answer := device.receive()).type != RAW_ETHERNET:
            pass
        assert answer.dst == PEER_MAC
    finally:
        device.process.kill()


def main():
    tests = [(name, test) for name, test in globals().items() if name.startswith("test_")]
    device, status = Device(), 0
    print(f"TAP version 13\n1..{len(tests)}")
    for number, (name, test) in enumerate(tests, 1):
        try:
            device.answers()
            test(device)
            print(f"ok {number} {name[5:]}")
        except (AssertionError, IndexError, ValueError, OSError):
            print(*(f"# {line}" for line in traceback.format_exc().splitlines()), sep="\n")
            print(f"not ok {number} {name[5:]}")
            status = 1
    device.process.kill()
    return status


sys.exit(main())
