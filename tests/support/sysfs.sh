# shellcheck shell=bash
# Made-up sysfs trees, for pmu-rec --sysfs. Each function makes one in the folder that it is given.

# add_pmu ROOT NAME TYPE [FILE=TEXT]...
add_pmu() {
    local folder=$1/bus/event_source/devices/$2 entry
    mkdir -p "$folder"/{format,events}
    echo "$3" >"$folder/type"
    for entry in "${@:4}"; do
        echo "${entry#*=}" >"$folder/${entry%%=*}"
    done
}

add_cpus() {
    mkdir -p "$1/devices/system/cpu"
    echo "$2" >"$1/devices/system/cpu/online"
}

# add_intel_core ROOT NAME TYPE [FILE=TEXT]...
add_intel_core() {
    add_pmu "$@" format/event=config:0-7 format/umask=config:8-15 format/edge=config:18 \
        format/any=config:21 format/inv=config:23 format/cmask=config:24-31 \
        format/ldlat=config1:0-15 format/frontend=config1:0-23 format/offcore_rsp=config1:0-63 \
        events/mem-loads=event=0xcd,umask=0x1,ldlat=3 events/mem-stores=event=0xd0,umask=0x82
}

make_skylake() {
    local entry unit
    add_cpus "$1" 0-3
    add_intel_core "$1" cpu 4
    add_pmu "$1" software 1
    add_pmu "$1" msr 9 format/event=config:0-63 events/tsc=event=0x00 events/aperf=event=0x01
    add_pmu "$1" intel_pt 8 format/cyc=config:1
    add_pmu "$1" power 10 cpumask=0 format/event=config:0-7 events/energy-pkg=event=0x02 \
        events/energy-pkg.unit=Joules events/energy-pkg.scale=2.3283064365386962890625e-10
    for unit in 0 1; do
        add_pmu "$1" uncore_imc_$unit $((13 + unit)) cpumask=0 format/event=config:0-7 \
            format/umask=config:8-15 format/rank=config2:0-3 \
            events/cas_count_read=event=0x04,umask=0x03 'events/rank_reads=event=0xb0,rank=?'
    done
    for entry in sched/sched_switch=301 sched/sched_wakeup=303 syscalls/sys_enter_read=700; do
        mkdir -p "$1/kernel/tracing/events/${entry%=*}"
        echo "${entry#*=}" >"$1/kernel/tracing/events/${entry%=*}/id"
    done
}

make_alderlake() {
    add_cpus "$1" 0-3
    add_intel_core "$1" cpu_core 4 cpus=0-1 events/slots=event=0x00,umask=0x4 \
        events/topdown-retiring=event=0x00,umask=0x80 events/topdown-fe-bound=event=0x00,umask=0x82 \
        events/mem-loads-aux=event=0x03,umask=0x82
    add_intel_core "$1" cpu_atom 10 cpus=2-3
}

make_zen4() {
    add_cpus "$1" 0-3
    add_pmu "$1" cpu 4 format/event=config:0-7,32-35 format/umask=config:8-15 \
        format/cmask=config:24-31
    add_pmu "$1" ibs_op 11 format/cnt_ctl=config:19 format/l3missonly=config:16
    add_pmu "$1" ibs_fetch 10 format/rand_en=config:57 format/l3missonly=config:59
}
