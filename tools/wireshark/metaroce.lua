-- SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
--
-- A Wireshark dissector for Meta-RoCE 1.0 (chapter 8) on UDP, bare Ethernet, ESUN and PSP.
-- It does not decrypt, so under PSP it shows PSP's header and the base header.
--
--	tshark -X lua_script:metaroce.lua -r capture.pcap
--
-- It is written for Lua 5.2 and later, and so uses no bit operators.

local metaroce = Proto("metaroce", "Meta-RoCE")

local UDP_PORT = 2766
local PSP_PORT = 1000
local ETHERTYPE = 0x88b6
local ESUN_ETHERTYPE = 0xfc0e
local CRC_LEN = 4
local ICV_LEN = 16
local ESUN_FILLED_LEN = 38
local VECTOR_LEN = 32

-- Table 8.1: a name, and the headers that follow the base header.
local OPCODES = {
	[0xc0] = { "Send", "meth" },
	[0xc1] = { "Send with Immediate", "meth", "imm" },
	[0xc2] = { "Write with Immediate, last", "meth", "reth", "imm" },
	[0xc3] = { "Send with Invalidate", "meth", "ieth" },
	[0xc4] = { "Send Last", "meth" },
	[0xc6] = { "Write", "meth", "reth" },
	[0xc7] = { "Write with Immediate", "meth", "reth" },
	[0xcc] = { "Read", "meth", "reth" },
	[0xcd] = { "Read with Immediate", "meth", "reth", "imm" },
	[0xcf] = { "Read Response", "meth" },
	[0xd0] = { "RNR-Cancel", "cancel" },
	[0xd1] = { "Ack", "ack" },
	[0xd2] = { "Atomic Response", "meth", "atomic_ack" },
	[0xd4] = { "FetchAdd", "meth", "atomic" },
	[0xd5] = { "CmpSwap", "meth", "atomic" },
	[0xde] = { "Reliable Control", "meth", "control" },
	[0xdf] = { "Control", "control" },
}

local opcode_names = {}
for code, opcode in pairs(OPCODES) do
	opcode_names[code] = opcode[1]
end

-- Tables 8.3 and 8.4
local STATUSES = {
	[0x00] = "in order",
	[0x01] = "selective",
	[0x60] = "NAK: flow unsupported",
	[0x61] = "NAK: invalid request",
	[0x62] = "NAK: address invalid",
	[0x63] = "NAK: operational error",
}
for backoff = 0, 31 do
	local wait = backoff > 15 and "a reserved time"
		or string.format("%d us", backoff == 0 and 0 or 5 * 2 ^ backoff)
	STATUSES[0x20 + backoff] = "HRNR, wait " .. wait
	STATUSES[0x40 + backoff] = "BRNR, wait " .. wait
end

local CONTROL_TYPES = { [0] = "echo request", [1] = "echo response" }

-- Table 8.6
local ECHO_ERRORS = {
	[0] = "none",
	[1] = "no such QP",
	[3] = "no such tag",
	[4] = "source address is not the QP's",
	[5] = "destination address is not the flow's",
	[6] = "flow unsupported",
}

local ECN = { [0] = "not capable", [1] = "ECT(1)", [2] = "ECT(0)", [3] = "CE" }
local PSP_VERSIONS = { [0] = "AES-128-GCM", [1] = "AES-256-GCM" }

local fields = {}

local function field(kind, name, ...)
	fields[name] = fields[name] or ProtoField[kind]("metaroce." .. name, ...)
	return name
end

-- Each row is a field's offset, its length, and the field.
local HEADERS = {
	esun = { title = "ESUN header", length = 4,
		{ 0, 1, field("uint8", "esun.revision", "Revision", base.DEC, nil, 0xc0) },
		{ 0, 1, field("bool", "esun.label_valid", "Flow label is valid", 8, nil, 0x20) },
		{ 0, 1, field("uint8", "esun.class", "Class", base.DEC, nil, 0x1c) },
		{ 0, 1, field("uint8", "esun.ecn", "ECN", base.DEC, ECN, 0x03) },
		{ 1, 2, field("uint16", "esun.label", "Flow label", base.HEX) },
		{ 3, 1, field("uint8", "esun.ttl", "TTL", base.DEC, nil, 0xf0) },
		{ 3, 1, field("uint8", "esun.user", "User-defined", base.DEC, nil, 0x0c) },
	},
	psp = { title = "PSP header", length = 16,
		{ 0, 1, field("uint8", "psp.next_header", "Next header") },
		{ 1, 1, field("uint8", "psp.extension", "Header extension length") },
		{ 2, 1, field("uint8", "psp.crypt_offset", "Crypt offset", base.DEC, nil, 0x3f) },
		{ 3, 1, field("uint8", "psp.version", "Version", base.DEC, PSP_VERSIONS, 0x3c) },
		{ 4, 4, field("uint32", "psp.spi", "SPI", base.HEX) },
		{ 4, 1, field("uint8", "psp.key", "Master key", base.DEC, nil, 0x80) },
		{ 8, 8, field("uint64", "psp.iv", "IV", base.HEX) },
	},
	base = { title = "Base header", length = 12,
		{ 0, 1, field("uint8", "opcode", "Opcode", base.HEX, opcode_names) },
		{ 2, 2, field("uint16", "version", "Version", base.DEC, nil, 0xf000) },
		{ 2, 2, field("uint16", "flow", "Flow", base.DEC, nil, 0x0fff) },
		{ 4, 4, field("uint32", "dest_qp", "Destination QP", base.DEC_HEX) },
		{ 8, 4, field("uint32", "src_qp", "Source QP", base.DEC_HEX) },
	},
	meth = { title = "Data header", length = 20,
		{ 0, 2, field("uint16", "fsn", "FSN") },
		{ 2, 2, field("uint16", "una", "UNA") },
		{ 4, 1, field("uint8", "tag", "Tag") },
		{ 5, 1, field("bool", "ack_request", "Ack request", 8, nil, 0x80) },
		{ 5, 1, field("bool", "retransmission", "Retransmission", 8, nil, 0x40) },
		{ 5, 1, field("bool", "timeout", "By timeout", 8, nil, 0x20) },
		{ 5, 1, field("uint8", "pad", "Padding", base.DEC, nil, 0x0f) },
		{ 6, 2, field("uint16", "posn", "POSN") },
		{ 8, 2, field("uint16", "csn", "CSN") },
		{ 10, 2, field("uint16", "msn", "MSN") },
		{ 12, 4, field("uint32", "rate", "Rate hint (Gbit/s)") },
		{ 16, 4, field("uint32", "timestamp", "Timestamp") },
	},
	reth = { title = "RDMA header", length = 16,
		{ 0, 8, field("uint64", "address", "Virtual address", base.HEX) },
		{ 8, 4, field("uint32", "rkey", "R_Key", base.HEX) },
		{ 12, 4, field("uint32", "length", "Message length") },
	},
	imm = { title = "Immediate header", length = 4,
		{ 0, 4, field("uint32", "immediate", "Immediate", base.HEX) },
	},
	ieth = { title = "Invalidate header", length = 4,
		{ 0, 4, field("uint32", "invalidate", "R_Key to invalidate", base.HEX) },
	},
	atomic = { title = "Atomic header", length = 28,
		{ 0, 8, "address" },
		{ 8, 4, "rkey" },
		{ 12, 8, field("uint64", "swap_add", "Swap or add") },
		{ 20, 8, field("uint64", "compare", "Compare") },
	},
	atomic_ack = { title = "Atomic response header", length = 8,
		{ 0, 8, field("uint64", "original", "Original data") },
	},
	ack = { title = "Ack header", length = 20,
		{ 0, 1, field("uint8", "cnp", "CE marks", base.DEC, nil, 0x0f) },
		{ 1, 1, "tag" },
		{ 2, 2, field("uint16", "cumulative_fsn", "Cumulative FSN") },
		{ 4, 2, field("uint16", "max_fsn", "Max FSN") },
		{ 6, 1, field("uint8", "status", "Status", base.HEX, STATUSES) },
		{ 8, 2, field("uint16", "cdmsn", "CDMSN") },
		{ 10, 2, field("uint16", "ports", "Active ports", base.HEX) },
		{ 14, 2, "rate" },
		{ 16, 4, "timestamp" },
	},
	cancel = { title = "RNR-Cancel header", length = 8,
		{ 0, 1, field("uint16", "flows", "Supported flows") },
		{ 1, 1, "tag" },
		{ 2, 2, field("uint16", "posted_csn", "Posted CSN") },
		{ 6, 2, "rate" },
	},
	control = { title = "Control header", length = 8,
		{ 0, 2, field("uint16", "type", "Type", base.DEC, CONTROL_TYPES) },
		{ 2, 2, field("uint16", "id", "Identifier") },
		{ 4, 4, "timestamp" },
	},
	echo = { title = "Echo header", length = 8,
		{ 0, 1, "tag" },
		{ 1, 1, field("uint8", "error", "Error state", base.DEC, ECHO_ERRORS) },
		{ 2, 2, "flows" },
		{ 6, 2, "ports" },
	},
}

field("uint16", "sacked", "Selectively acked FSN")
field("uint16", "refused", "Refused FSN")
field("bytes", "payload", "Payload")
field("uint32", "payload_length", "Payload length")
field("uint32", "mcrc", "mCRC", base.HEX)
field("bool", "mcrc_good", "mCRC is good")
field("bytes", "psp.encrypted", "Encrypted data")
field("bytes", "psp.icv", "ICV")
metaroce.fields = fields

local problems = {
	short = ProtoExpert.new("metaroce.too_short", "Too short for its opcode",
		expert.group.MALFORMED, expert.severity.ERROR),
	unknown = ProtoExpert.new("metaroce.unknown", "Not an opcode of version 0",
		expert.group.UNDECODED, expert.severity.WARN),
	cut = ProtoExpert.new("metaroce.cut", "The capture holds only the start of this packet",
		expert.group.UNDECODED, expert.severity.NOTE),
	crc = ProtoExpert.new("metaroce.bad_mcrc",
		"Bad mCRC, or several packets that were captured before segmentation offload",
		expert.group.CHECKSUM, expert.severity.ERROR),
}
metaroce.experts = problems
metaroce.prefs.check_mcrc = Pref.bool("Check the mCRC", true)

local bxor = (bit32 or bit).bxor
local crc_table = {}
for byte = 0, 255 do
	local crc = byte
	for _ = 1, 8 do
		crc = bxor(math.floor(crc / 2), crc % 2 * 0xedb88320) % 2 ^ 32
	end
	crc_table[byte] = crc
end

local function crc32(bytes)
	local crc = 0xffffffff
	for i = 1, #bytes do
		crc = bxor(crc_table[bxor(crc % 256, bytes:byte(i))], math.floor(crc / 256)) % 2 ^ 32
	end
	return 0xffffffff - crc
end

-- A packet has its bytes and tree, how far it has been read, where its trailer (an mCRC,
-- an ICV or nothing) starts, and the range of each field so far.
local function new_packet(tvb, pinfo, root, trailer_length)
	pinfo.cols.protocol = "Meta-RoCE"
	return {
		tvb = tvb,
		tree = root:add(metaroce, tvb()),
		at = 0,
		stop = tvb:reported_len() - trailer_length,
		ranges = {},
	}
end

local function add_header(packet, name)
	local header = HEADERS[name]
	if packet.at + header.length > math.min(packet.stop, packet.tvb:len()) then
		local cut = packet.at + header.length <= packet.stop
		packet.tree:add_proto_expert_info(cut and problems.cut or problems.short)
		return false
	end

	local tree = packet.tree:add(packet.tvb(packet.at, header.length), header.title)
	for _, row in ipairs(header) do
		packet.ranges[row[3]] = packet.tvb(packet.at + row[1], row[2])
		tree:add(fields[row[3]], packet.ranges[row[3]])
	end
	packet.at = packet.at + header.length
	return true
end

local function value(packet, name)
	return packet.ranges[name] and packet.ranges[name]:uint()
end

-- Section 8.5.9. A vector may be abbreviated.
local function add_vector(packet, name)
	local stop = math.min(packet.at + VECTOR_LEN, packet.stop, packet.tvb:len())
	local fsn = value(packet, "cumulative_fsn") + 1

	while packet.at + 4 <= stop do
		local range = packet.tvb(packet.at, 4)
		for n = 0, 31 do
			if range:bitfield(31 - n, 1) == 1 then
				packet.tree:add(fields[name], range, (fsn + n) % 65536)
			end
		end
		fsn = fsn + 32
		packet.at = packet.at + 4
	end
end

local function add_payload(packet)
	local pad = value(packet, "pad")
	local length = packet.stop - packet.at - (pad or 0) % 16
	-- libsoftmetaroce does not declare ESUN's fill. The two bytes beyond whole words are such.
	if pad and pad % 16 < 4 and packet.ranges["esun.label"]
		and packet.stop - packet.start == ESUN_FILLED_LEN then
		length = length - 2
	end
	local captured = math.min(length, packet.tvb:len() - packet.at)

	if length < 0 then
		packet.tree:add_proto_expert_info(problems.short)
		return 0
	end
	packet.tree:add(fields.payload_length, length):set_generated()
	if captured > 0 then
		packet.tree:add(fields.payload, packet.tvb(packet.at, captured))
	end
	return length
end

-- Returns the rest of the summary line.
local function add_rest(packet)
	local status = value(packet, "status")

	if status then
		local brnr = status >= 0x40 and status < 0x60
		if status == 1 or brnr then
			add_vector(packet, "sacked")
		end
		if brnr then
			add_vector(packet, "refused")
		end
		return string.format("FSN=%d..%d CDMSN=%d (%s)", value(packet, "cumulative_fsn"),
			value(packet, "max_fsn"), value(packet, "cdmsn"), STATUSES[status] or "reserved")
	elseif value(packet, "posted_csn") then
		return string.format("tag=%d CSN=%d", value(packet, "tag"), value(packet, "posted_csn"))
	elseif value(packet, "type") then
		local name = CONTROL_TYPES[value(packet, "type")]
		if name and not add_header(packet, "echo") then
			return name
		end
		return string.format("id=%d len=%d (%s)", value(packet, "id"), add_payload(packet),
			name or "unknown type")
	end
	return string.format("FSN=%d tag=%d MSN=%d POSN=%d len=%d%s", value(packet, "fsn"),
		value(packet, "tag"), value(packet, "msn"), value(packet, "posn"), add_payload(packet),
		packet.ranges.retransmission:bitfield(1, 1) == 1 and " [retransmission]" or "")
end

local function add_crc(packet)
	if packet.tvb:len() < packet.stop + CRC_LEN then
		packet.tree:add_proto_expert_info(problems.cut)
		return
	end

	local range = packet.tvb(packet.stop, CRC_LEN)
	local item = packet.tree:add_le(fields.mcrc, range)
	if metaroce.prefs.check_mcrc then
		local covered = packet.tvb:raw(packet.start, packet.stop - packet.start)
		local good = crc32(covered) == range:le_uint()
		item:add(fields.mcrc_good, good):set_generated()
		if not good then
			item:add_proto_expert_info(problems.crc)
		end
	end
end

-- Returns the opcode's row, if it has one.
local function add_base(packet, pinfo)
	packet.start = packet.at
	if not add_header(packet, "base") then
		return nil
	end
	local opcode = OPCODES[value(packet, "opcode")]
	if not opcode or packet.ranges.version:bitfield(0, 4) ~= 0 then
		pinfo.cols.info = "Unknown opcode or version"
		packet.tree:add_proto_expert_info(problems.unknown)
		return nil
	end
	pinfo.cols.info = string.format("%s QP=%d flow=%d", opcode[1], value(packet, "dest_qp"),
		value(packet, "flow") % 4096)
	return opcode
end

-- From the base header to the trailer. Returns whether all of that was understood.
local function add_transport(packet, pinfo)
	local opcode = add_base(packet, pinfo)
	if not opcode then
		return false
	end
	for i = 2, #opcode do
		if not add_header(packet, opcode[i]) then
			return false
		end
	end
	pinfo.cols.info:append(" " .. add_rest(packet))
	return true
end

function metaroce.dissector(tvb, pinfo, root)
	local packet = new_packet(tvb, pinfo, root, CRC_LEN)
	if add_transport(packet, pinfo) then
		add_crc(packet)
	end
end

local on_ethernet = Proto("metaroce_ethernet", "Meta-RoCE on bare Ethernet")
function on_ethernet.dissector(tvb, pinfo, root)
	add_transport(new_packet(tvb, pinfo, root, 0), pinfo)
end

local on_esun = Proto("metaroce_esun", "Meta-RoCE on ESUN")
function on_esun.dissector(tvb, pinfo, root)
	local packet = new_packet(tvb, pinfo, root, CRC_LEN)
	if add_header(packet, "esun") and add_transport(packet, pinfo) then
		add_crc(packet)
	end
end

local under_psp = Proto("metaroce_psp", "Meta-RoCE under PSP")
function under_psp.dissector(tvb, pinfo, root)
	local packet = new_packet(tvb, pinfo, root, ICV_LEN)
	if not add_header(packet, "psp") then
		return
	end

	local clear_end = packet.at + 4 * (value(packet, "psp.crypt_offset") % 64)
	packet.at = 8 + 8 * math.max(value(packet, "psp.extension"), 1)
	pinfo.cols.info = "Encrypted"
	if packet.at + HEADERS.base.length <= clear_end and not add_base(packet, pinfo) then
		return
	end
	pinfo.cols.info:append(string.format(" (PSP, SPI=0x%08x)", value(packet, "psp.spi")))
	if tvb:len() < tvb:reported_len() then
		packet.tree:add_proto_expert_info(problems.cut)
		return
	end
	if clear_end < packet.stop then
		packet.tree:add(fields["psp.encrypted"], tvb(clear_end, packet.stop - clear_end))
	end
	packet.tree:add(fields["psp.icv"], tvb(packet.stop, ICV_LEN))
end

DissectorTable.get("udp.port"):add(UDP_PORT, metaroce)
DissectorTable.get("udp.port"):add(PSP_PORT, under_psp)
DissectorTable.get("ethertype"):add(ETHERTYPE, on_ethernet)
DissectorTable.get("ethertype"):add(ESUN_ETHERTYPE, on_esun)
