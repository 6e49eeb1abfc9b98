#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# The mistakes that "metaroce apply" finds in a file alone.  It needs no device for that.

# shellcheck source=selftests/lib/tap.sh
. "$(dirname "$0")/../../lib/tap.sh"

LINK='[link mr0]\nnetdev = absent0\n'

# names LINE REGEX TEXT
names()
{
	local output

	printf '%b' "$3" >"$SCRATCH/file"
	output=$("$TOP/build/bin/metaroce" apply "$SCRATCH/file" 2>&1)
	expect $? -eq 1 "the exit status"
	expect_match "$output" "^metaroce: $SCRATCH/file:$1: .*$2"
}

while IFS='|' read -r line pattern text; do
	check "line $line: $pattern" names "$line" "$pattern" "${text/LINK/"$LINK"}"
done <<-'EOF'
	1|must follow a .link|netdev = e0
	1|must follow its .link|[profile far]\nepsilon = 8
	1|has no netdev|[link mr0]\ntx_flows = 2
	3|section is empty|LINK[link mr1]\n[link mr2]\nnetdev = e0
	4|section is empty|LINK\n[profile far]
	3|a section starts with|LINK[device mr1]\nnetdev = e0
	3|a section starts with|LINK[link mr1] netdev = e0
	3|line 1 has this link too|LINK[link mr0]\nnetdev = e0
	4|line 2 has absent0 too|LINK[link mr1]\nnetdev = absent0
	3|expected NAME = VALUE|LINKtx_flows 8
	6|no setting 'flows'|LINK# why\r\n\r\n; not\r\nflows = 8\r\n
	3|tx_flows must be from 1|LINKtx_flows = 4294967304
	3|one word each|LINKtx_flows = 8,burst=2
	4|line 3 has tx_flows too|LINKtx_flows = 8\ntx_flows = 9
	3|plane0 to plane15|LINKplane16 = e0
	4|line 3 has this plane too|LINKplane1 = e0\nplane01 = e1
	3|is not a prefix|LINKplane0 = e0 10.10.0.0/33
	4|one length|LINKplane0 = e0 10.10.0.0/16\nplane1 = e1 10.11.0.0/24
	4|a profile cannot hold store_kib|LINK[profile far]\nstore_kib = 8
	6|the profile a has 10.9.0.0/16 too|LINK[profile a]\nprefix=10.9.0.0/16\n[profile b]\nprefix=10.9.0.0/16
	1|not with CR alone|# why\r[link mr0]\rnetdev = e0\r
	4|line 3 has tx_flows too|LINKtx_flows = 8\ntx_flows\xc2\xa0=\xc2\xa09
	1|not text in UTF-8|\xff\xfe[\0l\0
EOF
check "a long line is refused, not cut" names 3 "more than" "${LINK}plane0 = e0$(printf ' ::/%d' {1..60})"
finish
