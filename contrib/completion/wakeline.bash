# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Completes from the program's own help, so that it never falls behind.

_wakeline() {
	local current=$2 previous=$3 words=''

	if ((COMP_CWORD == 1)); then
		words=$("$1" --help | sed -n '/^Examples/q; s/^  \([a-z]*\)  .*/\1/p')
	elif [[ " ${COMP_WORDS[*]:1:COMP_CWORD-1} " == *' -- '* ]]; then
		[[ $previous != -- ]] || words=$(compgen -c -- "$current")
	elif [[ $previous == --backend ]]; then
		words='auto bpf module'
	elif [[ $previous == --name ]]; then
		words=$(cat /proc/[0-9]*/comm 2>/dev/null | grep -x '[[:alnum:]_.+-]*')
	elif [[ $current == -* ]]; then
		words=$("$1" "${COMP_WORDS[1]}" --help 2>/dev/null |
			sed -n 's/^  \(-., \|    \)\(--[a-z-]*\).*/\2/p')
	fi
	mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -o default -F _wakeline wakeline
