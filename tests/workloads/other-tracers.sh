#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Inside the test VM: records three_waits with another tracer, into the current directory.
# What the workload says of itself goes to the file "truth".
#
# usage: other-tracers.sh ftrace|perf|lttng WORKLOAD
set -euo pipefail
[[ -n ${WAKELINE_VM:-} ]] || { echo "this traces the whole machine: use tools/vmrun" >&2 && exit 1; }
top=$(cd "$(dirname "$0")/../.." && pwd)
out=$PWD
events=(sched:sched_{switch,waking,wakeup,wakeup_new} sched:sched_process_{fork,exec,exit}
	task:task_{newtask,rename} irq:irq_handler_{entry,exit} irq:softirq_{entry,exit}
	timer:hrtimer_expire_{entry,exit} block:block_{bio_queue,rq_insert,rq_issue,rq_complete}
	net:{net_dev_queue,netif_receive_skb} raw_syscalls:sys_{enter,exit})

# In memory, so that the tracer's own writes cause few events.
cd "$TMPDIR"
cp "$2" workload
mkdir made
# Slow enough that the writer is sure to be asleep when a request completes.
modprobe dm-delay
dmsetup create --noudevsync slow --table '0 2048 delay /dev/vda 0 20'
run=(sh -c './workload /dev/dm-0 >made/truth')

record_ftrace() {
	trace-cmd start -b 20000 "${events[@]/#/-e}" -esyscalls:sys_{enter,exit}_getpgid -C mono
	"${run[@]}"
	trace-cmd stop
	cp /sys/kernel/tracing/trace made/ftrace.txt
	echo 1 >/sys/kernel/tracing/options/latency-format
	cp /sys/kernel/tracing/trace made/latency.txt
	trace-cmd extract -o made/trace.dat
}

record_perf() {
	perf record -a -m 2048 --no-buildid --synth=no --no-bpf-event -k mono -o made/perf.data \
		-e "$(IFS=, && echo "${events[*]}")" --exclude-perf -- "${run[@]}"
}

record_lttng() {
	export LTTNG_HOME=$PWD
	"$top/tools/lttng-modules" --load
	lttng create --output "$PWD/made/lttng"
	lttng enable-channel -k --subbuf-size 1M --num-subbuf 16 channel
	lttng enable-event -k -c channel 'sched_switch,sched_wak*,sched_process_*,irq_*,block_*'
	lttng enable-event -k -c channel 'net_dev_queue,net_if_receive_skb,lttng_statedump_*'
	lttng enable-event -k -c channel --syscall --all
	lttng start
	"${run[@]}"
	lttng destroy
}

"record_$1" >&2
cp -r made/. "$out"
