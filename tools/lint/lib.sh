# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# Find the files to check.  Each script works from the top of the tree.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

# files [FIND-TEST...]
files()
{
	find . \( -path ./build -o -name .git -o -name __pycache__ \) -prune -o \
		-type f \( "${@:--true}" \) -printf '%P\n' | sort
}

# scripts SUFFIX INTERPRETER-REGEX
scripts()
{
	# shellcheck disable=SC2016 # awk's $0
	files | xargs -rd '\n' awk -v name="[.]$1\$" -v first="^#!.*[/ ]($2)( |\$)" \
		'FILENAME ~ name || $0 ~ first { print FILENAME } { nextfile }'
}
