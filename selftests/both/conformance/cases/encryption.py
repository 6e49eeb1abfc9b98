# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""PSP. Every connection here begins with the greetings of greeting.py."""

import time

import greeting
import psp
import wire
from case import case
from checks import carries_everything, ignores_udp, still_works
from frame import Framing
from verbs import PATIENCE, State
from verdict import need, same

PSP = (Framing.PSP,)
REPLAY_WINDOW = 32768


def carries(p, version, is_ipv6):
    p.path = p.path_where(lambda path: path.is_ipv6 == is_ipv6, f"IPv{4 + 2 * is_ipv6} addresses")
    p.link.version = version
    for packet in carries_everything(p):
        same(len(packet.frame.datagram), packet.size + p.mtu, "the length of a full packet")
        need(packet.payload[:16] not in packet.frame.wrapped, "the payload is in clear")
    for packet in p.received():
        if not greeting.greeting_in(packet):
            head = psp.header_of(packet.frame.wrapped)
            same(head, psp.header(p.token, head.iv, version), "the PSP header")


@case("psp psp-128", framings=PSP)
def aes_128_over_ipv6(p):
    carries(p, 0, True)


@case("psp psp-128", framings=PSP)
def aes_128_over_ipv4(p):
    carries(p, 0, False)


@case("psp psp-256", framings=PSP, psp_version=1)
def aes_256_over_ipv6(p):
    carries(p, 1, True)


@case("psp psp-256", framings=PSP, psp_version=1)
def aes_256_over_ipv4(p):
    carries(p, 1, False)


@case("psp-either", framings=PSP)
def either_key_and_version(p):
    p.connect()
    for slot in (1, 0):
        for version in psp.KEY_BITS:
            p.link.spi, p.link.version = p.link.spi % psp.SLOT_BIT | slot * psp.SLOT_BIT, version
            still_works(p)


def drops(p, word, *wrapped):
    """Had one of these been taken, the true packet would be a duplicate and place nothing."""
    for each in wrapped:
        p.put(b"", wrapped=each)
    p.silence("data", "ack")
    p.placed(word, False)
    still_works(p, word)


@case("psp-altered #psp-bad #short", framings=PSP)
def altered(p):
    """In PSP's header, in its IV, in the clear base header, in the payload and in the ICV."""
    p.connect()
    word = p.word()
    whole = p.link.encrypt(p.encode(word))
    spoilt = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1:]
              for at in (0, 15, 19, len(whole) - psp.ICV_BYTES - 1, len(whole) - 1)]
    drops(p, word, *spoilt, whole[:-1], whole[:20])
    p.counted("psp-bad", 6)
    p.counted("short", 1)


@case("psp-other-key #psp-bad", framings=PSP)
def other_key(p):
    """An unknown one, and that of the other slot than the SPI names."""
    p.connect()
    word = p.word()
    drops(p, word, *(p.link.encrypt(p.encode(word), master)
                     for master in (bytes(range(32)), p.link.keys[1])))
    p.counted("psp-bad", 2)


@case("psp-offset #psp-bad", framings=PSP)
def other_crypt_offset(p):
    p.connect()
    word = p.word()
    drops(p, word, *(p.link.encrypt(p.encode(word), crypt_offset=words) for words in (0, 14)))
    p.counted("psp-bad", 2)


@case("one-framing #wrong-framing", framings=PSP)
def in_clear(p):
    ignores_udp(p)


@case("psp-fresh #psp-stale", framings=PSP)
def other_token_or_far_iv(p):
    p.connect()
    still_works(p)
    word, iv = p.word(), next(p.link.ivs)
    drops(p, word, *(p.link.encrypt(p.encode(word), **changes) for changes in (
        dict(spi=p.link.spi ^ 1), dict(iv=iv - 2 * REPLAY_WINDOW), dict(iv=iv + (1 << 33)))))
    p.counted("psp-stale", 3)


@case("psp-replay #psp-stale", framings=PSP)
def recording_played_to_a_later_life(p):
    """With the same QP number, PSN and key. It is played before the peer greets, and after."""
    p.connect()
    first, second = p.word(), p.word()
    p.deliver(first, second)
    *greetings, _, recorded = (item.wrapped for item in p.history
                               if not isinstance(item, wire.Packet))
    p.app.modify("state", State.RESET)
    for word in (first, second):
        p.app.store(word.address - p.app.region.address, bytes(8))
    p.app.modify("state access pkey port", State.INIT)
    p.ready(greets=False)
    for wrapped in (*greetings, recorded):
        p.put(b"", wrapped=wrapped)
    p.silence("data", "ack")
    p.placed(second, False)

    # For a while, the device refuses any packet at the old PSN. That must not hide a replay.
    p.token = greeting.exchange(p, p.link)
    deadline = time.monotonic() + PATIENCE
    while not (ack := p.exchange(first)).acknowledges(first.fsn):
        need(time.monotonic() < deadline, f"the new connection is still refused, with {ack}")
        p.settle(0.1)
    drops(p, second, *greetings, recorded)
    p.counted("psp-stale", 2, 2 + 2 * len(greetings))
