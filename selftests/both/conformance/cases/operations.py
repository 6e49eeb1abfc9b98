# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Each operation, in both directions."""

import sys

import wire
from case import case
from checks import gets_nak, still_works
from peer import pattern
from verbs import REMOTE_ADDRESS, REMOTE_KEY, WITH_IMMEDIATE, WITH_INVALIDATE, State, Work
from verdict import need, same

IMMEDIATE = 0x01020304


def joined(packets):
    return b"".join(packet.payload for packet in packets)


def in_memory(value):
    """The suite assumes that both hosts have one byte order."""
    return value.to_bytes(8, sys.byteorder)


@case("send pad-field")
def receives_sends(p):
    p.connect()
    for seed, length in enumerate((0, 1, 1024, 2053)):
        receive = p.app.post_receive(4096)
        p.deliver(*p.send(pattern(length, seed)))
        same(p.app.completes(receive).length, length, "the length received")
        p.app.holds(0, pattern(length, seed) + bytes(4))


@case("send full-packets pads true-padding send-last send-last-device asks-last")
def sends(p):
    p.connect()
    p.app.store(0, pattern(2053))
    for length, sizes in ((1, [1]), (1024, [1024]), (2053, [1024, 1024, 5])):
        request = p.app.post(Work.SEND, length)
        packets = p.absorb(len(sizes))
        same([len(packet.rest) for packet in packets], [size + -size % 4 for size in sizes],
             "the padded payloads' lengths")
        need(packets[-1].pad in (0, -length % 4), f"wrong padding in {packets[-1]}")
        same(joined(packets)[:length], pattern(length), "the data")
        same([packet.opcode for packet in packets],
             [wire.SEND] * (len(sizes) - 1) + [wire.SEND_LAST], "the opcodes")
        need(packets[-1].ack_request, "the last packet did not ask for an ack")
        p.app.completes(request)


@case("send-last-device", send_last=0)
def sends_without_send_last(p):
    p.connect()
    request = p.app.post(Work.SEND, 1500)
    same([packet.opcode for packet in p.absorb(2)], [wire.SEND] * 2, "the opcodes")
    p.app.completes(request)


@case("write")
def receives_writes(p):
    p.connect()
    p.deliver(*p.write(101, pattern(2053)))
    p.app.holds(100, b"\0" + pattern(2053) + bytes(4))
    p.app.completes_nothing()


@case("write same-reth full-packets reth-whole")
def writes(p):
    p.connect()
    p.app.store(16, pattern(2052))
    request = p.app.post(Work.WRITE, 2052, offset=16)
    packets = p.absorb(3)
    same({(packet.opcode, packet.address, packet.rkey, packet.length) for packet in packets},
         {(wire.WRITE, REMOTE_ADDRESS + 16, REMOTE_KEY, 2052)}, "opcode and RETH")
    same([len(packet.payload) for packet in packets], [1024, 1024, 4], "the payloads' lengths")
    same(joined(packets), pattern(2052), "the data")
    p.app.completes(request)


@case("write-immediate")
def receives_immediates(p):
    p.connect()
    for data in (pattern(1500), b""):
        receive = p.app.post_receive(offset=8192)
        p.deliver(*p.write(0, data, IMMEDIATE))
        done = p.app.completes(receive)
        same((done.flags & WITH_IMMEDIATE, done.immediate, done.length),
             (WITH_IMMEDIATE, IMMEDIATE, len(data)), "the flag, immediate and length")
    p.app.holds(0, pattern(1500))


@case("write-immediate immediate-place immediate-order")
def sends_immediates(p):
    p.connect()
    p.app.store(0, pattern(1500))
    for work, opcodes in ((Work.WRITE_IMM, [wire.WRITE_IMM, wire.WRITE_IMM_LAST]),
                          (Work.SEND_IMM, [wire.SEND, wire.SEND_IMM])):
        request = p.app.post(work, 1500, immediate=IMMEDIATE)
        packets = p.absorb(2)
        same([packet.opcode for packet in packets], opcodes, "the opcodes")
        same(packets[1].immediate, IMMEDIATE, "the immediate")
        same(joined(packets), pattern(1500), "the data")
        p.app.completes(request)


@case("response-msn")
def answers_reads(p):
    p.connect(rq_psn=[700], sq_psn=[5])
    p.app.store(8, pattern(2052))
    p.deliver(p.read(8, 2052))
    packets = p.absorb(3)
    same([(packet.opcode, packet.msn, packet.posn) for packet in packets],
         [(wire.READ_RESPONSE, 700, posn) for posn in range(3)], "opcode, MSN and POSN")
    same(joined(packets), pattern(2052), "the data")


@case("read-limit-setting reth-whole")
def reads_within_its_limit(p):
    p.connect(reads=2)
    ids = [p.app.post(Work.READ, 1500, offset=2000 * index) for index in range(3)]
    requests = p.absorb(2)
    p.silence("data")
    same([(request.opcode, request.length) for request in requests], [(wire.READ, 1500)] * 2,
         "opcode and length")
    for index in range(3):
        p.deliver(*p.response(requests[index], pattern(1500, index)))
        requests += p.absorb(1) if not index else []
        p.app.completes(ids[index])
        p.app.holds(2000 * index, pattern(1500, index))


def executes(p, opcode, was, becomes, **operands):
    p.app.store(64, in_memory(was))
    request = p.atomic(opcode, 64, **operands)
    p.deliver(request)
    response, = p.absorb(1)
    same((response.opcode, response.msn, response.original),
         (wire.ATOMIC_RESPONSE, request.msn, was), "the response's opcode, MSN and data")
    p.app.holds(64, in_memory(becomes))


def requests(p, work, **operands):
    request = p.app.post(work, **operands)
    packet, = p.absorb(1)
    same((packet.address, packet.rkey), (REMOTE_ADDRESS, REMOTE_KEY), "the target")
    p.deliver(*p.response(packet, original=0x1122334455667788))
    p.app.completes(request)
    p.app.holds(0, in_memory(0x1122334455667788))
    return packet.opcode, packet.swap_add, packet.compare


@case("fetch-add addend original-data")
def fetch_add(p):
    p.connect()
    executes(p, wire.FETCH_ADD, 0x1_ffff_ffff, 0x3_0000_0001, swap_add=0x1_0000_0002)
    same(requests(p, Work.FETCH_ADD, compare_add=0x1_0000_0002, swap=9),
         (wire.FETCH_ADD, 0x1_0000_0002, 0), "opcode, addend and comparand")


@case("cmp-swap original-data")
def compare_and_swap(p):
    p.connect()
    executes(p, wire.CMP_SWAP, 5, 1 << 40, compare=5, swap_add=1 << 40)
    executes(p, wire.CMP_SWAP, 5, 5, compare=5 + (1 << 32), swap_add=7)
    same(requests(p, Work.CMP_SWAP, compare_add=3, swap=1 << 33), (wire.CMP_SWAP, 1 << 33, 3),
         "opcode, new value and comparand")


@case("bad-atomic")
def misaligned_atomic(p):
    p.connect()
    gets_nak(p, p.atomic(wire.FETCH_ADD, 68, swap_add=1), wire.NAK_INVALID)
    p.app.reaches(State.ERR)
    p.app.holds(64, bytes(16))


@case("bad-atomic")
def unknown_atomic(p):
    p.connect()
    gets_nak(p, p.atomic(0xd6, 64, swap_add=1), wire.NAK_INVALID)
    p.app.reaches(State.ERR)


@case("invalidate")
def send_with_invalidate(p):
    p.connect()
    key = p.app.bind_window()
    still_works(p, p.word(rkey=key))
    receive = p.app.post_receive()
    p.deliver(*p.send(b"done", wire.SEND_INVALIDATE, rkey=key))
    done = p.app.completes(receive)
    same((done.flags & WITH_INVALIDATE, done.immediate), (WITH_INVALIDATE, key), "flag and key")
    late = p.word(rkey=key)
    gets_nak(p, late, wire.NAK_ADDRESS)
    p.placed(late, False)


@case("echo echo-flows echo-ports port-set", rx_flows=12)
def echo(p):
    p.connect()
    ports = p.deliver(p.word()).ports
    need(ports in (0, 1), f"the port set is {ports:#x}")
    for identifier, flow, tag, payload in ((7, 3, 0, pattern(100)), (0xbeef, 40, 9, b"")):
        p.put(wire.seal(wire.encode(
            wire.CONTROL, payload, type=wire.ECHO_REQUEST, identifier=identifier, flow=flow,
            tag=tag, dest_qp=p.device_qp, source_qp=p.qp, timestamp=identifier, flows=5)))
        reply = p.next("control")
        same((reply.type, reply.identifier, reply.rest, reply.flows, reply.ports),
             (wire.ECHO_RESPONSE, identifier, payload, 12, ports),
             "type, identifier, payload, flow count and port set")


def error_state(p, path):
    p.put(wire.seal(wire.encode(wire.CONTROL, type=wire.ECHO_REQUEST, dest_qp=p.device_qp,
                                source_qp=p.qp)), path=path)
    return p.next("control").error


@case("echo-source")
def echo_from_another_address(p):
    other = p.second_path()
    p.connect()
    same([error_state(p, path) for path in (p.path, other)], [0, 4], "the error states")


@case("echo-destination")
def echo_to_another_address(p):
    other = p.path_where(lambda path: path.peer == p.path.peer and path != p.path,
                         "a second address of the device for the first of the peer")
    p.connect()
    p.deliver(p.word())
    same([error_state(p, path) for path in (p.path, other)], [0, 5], "the error states")
