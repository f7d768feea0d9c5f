# shellcheck shell=bash disable=SC2054 # the commas are those of events
# Made-up sysfs trees, for pmu-rec --sysfs. Each function makes one in the folder that it is given.
# Beyond sysfs, stand-in-rec reads the files `release` and `cpuinfo`, and each PMU's `driver`.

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

# add_system ROOT RELEASE THREADS [VENDOR FAMILY MODEL | MIDR]: four CPUs. Linux 6.1 is 601.
add_system() {
    local cpu folder=$1/devices/system/cpu
    add_cpus "$1" 0-3
    add_pmu "$1" software 1
    echo "$2" >"$1/release"
    printf 'vendor_id : %s\ncpu family : %s\nmodel : %s\nstepping : 1\n' "${@:4:3}" >"$1/cpuinfo"
    mkdir -p "$folder"/cpu{0..3}/{topology,regs/identification}
    for cpu in {0..3}; do
        if (($3 == 1)); then echo "$cpu"; else echo $((cpu & 2))-$((cpu | 1)); fi \
            >"$folder/cpu$cpu/topology/thread_siblings_list"
        [[ ${4:-} != 0x* ]] || echo "$4" >"$folder/cpu$cpu/regs/identification/midr_el1"
    done
}

add_msr() {
    add_pmu "$1" msr 9 driver=msr format/event=config:0-63 events/tsc=event=0x00 \
        events/aperf=event=0x01 events/mperf=event=0x02
}

# add_intel_core ROOT NAME TYPE [FILE=TEXT]...
add_intel_core() {
    add_pmu "${@:1:3}" format/event=config:0-7 format/umask=config:8-15 format/edge=config:18 \
        format/any=config:21 format/inv=config:23 format/cmask=config:24-31 \
        format/ldlat=config1:0-15 format/frontend=config1:0-23 format/offcore_rsp=config1:0-63 \
        events/mem-loads=event=0xcd,umask=0x1,ldlat=3 events/mem-stores=event=0xd0,umask=0x82 "${@:4}"
}

TOPDOWN_EVENTS=(events/slots=event=0x00,umask=0x4 events/topdown-retiring=event=0x00,umask=0x80
    events/topdown-bad-spec=event=0x00,umask=0x81 events/topdown-fe-bound=event=0x00,umask=0x82
    events/topdown-be-bound=event=0x00,umask=0x83)
COVE_EVENTS=("${TOPDOWN_EVENTS[@]}" events/topdown-heavy-ops=event=0x00,umask=0x84
    events/topdown-br-mispredict=event=0x00,umask=0x85 events/topdown-fetch-lat=event=0x00,umask=0x86
    events/topdown-mem-bound=event=0x00,umask=0x87 events/mem-stores=event=0xcd,umask=0x2)
ATOM_EVENTS=(events/mem-loads=event=0xd0,umask=0x5,ldlat=3 events/mem-stores=event=0xd0,umask=0x6)

# add_intel ROOT RELEASE MODEL DRIVER [FILE=TEXT]...
add_intel() {
    add_system "$1" "$2" 2 GenuineIntel 6 "$3"
    add_intel_core "$1" cpu 4 "driver=$4" "${@:5}"
    add_msr "$1"
}

make_sandybridge() {
    add_intel "$1" 601 42 sandybridge events/mem-stores=event=0xcd,umask=0x2
}

make_haswell() {
    add_intel "$1" 612 60 haswell
}

make_icelake() {
    add_intel "$1" 601 126 icelake "${TOPDOWN_EVENTS[@]}"
}

make_skylake() {
    local entry unit
    add_intel "$1" 612 94 skylake
    add_pmu "$1" intel_pt 8 format/cyc=config:1
    add_pmu "$1" power 10 driver=uncore cpumask=0 format/event=config:0-7 events/energy-pkg=event=0x02 \
        events/energy-pkg.unit=Joules events/energy-pkg.scale=2.3283064365386962890625e-10
    for unit in 0 1; do
        add_pmu "$1" uncore_imc_$unit $((13 + unit)) driver=uncore cpumask=0 \
            format/event=config:0-7 format/umask=config:8-15 format/rank=config2:0-3 \
            events/cas_count_read=event=0x04,umask=0x03 'events/rank_reads=event=0xb0,rank=?'
    done
    for entry in sched/sched_switch=301 sched/sched_wakeup=303 syscalls/sys_enter_read=700; do
        mkdir -p "$1/kernel/tracing/events/${entry%=*}"
        echo "${entry#*=}" >"$1/kernel/tracing/events/${entry%=*}/id"
    done
}

make_alderlake() {
    add_system "$1" 612 2 GenuineIntel 6 151
    add_intel_core "$1" cpu_core 4 driver=golden-cove cpus=0-1 "${COVE_EVENTS[@]}" \
        events/mem-loads-aux=event=0x03,umask=0x82
    add_intel_core "$1" cpu_atom 10 driver=gracemont cpus=2-3 "${ATOM_EVENTS[@]}"
    add_msr "$1"
}

make_lunarlake() {
    local formats=(format/umask=config:8-15,40-47 format/eq=config:36)
    add_system "$1" 702 1 GenuineIntel 6 189
    add_intel_core "$1" cpu_core 4 driver=lion-cove cpus=0-1 "${formats[@]}" "${COVE_EVENTS[@]}"
    add_intel_core "$1" cpu_atom 10 driver=skymont cpus=2-3 "${formats[@]}" "${ATOM_EVENTS[@]}"
    add_msr "$1"
}

# add_amd ROOT RELEASE FAMILY MODEL DRIVER
add_amd() {
    add_system "$1" "$2" 2 AuthenticAMD "$3" "$4"
    add_pmu "$1" cpu 4 "driver=$5" format/event=config:0-7,32-35 format/umask=config:8-15 \
        format/edge=config:18 format/inv=config:23 format/cmask=config:24-31
    add_pmu "$1" ibs_op 11 driver=ibs format/cnt_ctl=config:19 format/l3missonly=config:16
    add_pmu "$1" ibs_fetch 10 driver=ibs format/rand_en=config:57 format/l3missonly=config:59
}

make_zen3() {
    add_amd "$1" 601 25 1 zen3
    add_pmu "$1" cpu 4 events/branch-brs=event=0xc4
    add_msr "$1"
}

# It lacks the PMU msr, as a kernel may be built.
make_zen4() {
    add_amd "$1" 612 25 17 zen4
}

make_zen5() {
    add_amd "$1" 702 26 2 zen4
    add_pmu "$1" ibs_op 11 driver=ibs-zen5 format/swfilt=config2:0 format/ldlat=config1:0-11
    add_pmu "$1" ibs_fetch 10 format/swfilt=config2:0
    add_msr "$1"
}

# add_arm_core ROOT NAME TYPE CPUS
add_arm_core() {
    add_pmu "${@:1:3}" driver=armv8 "cpus=$4" format/event=config:0-15 \
        events/cpu_cycles=event=0x0011 events/inst_retired=event=0x0008
}

make_neoverse() {
    add_system "$1" 612 1 0x00000000410fd4f0
    add_arm_core "$1" armv8_pmuv3_0 8 0-3
    add_pmu "$1" arm_spe_0 9 cpumask=0-3
}

make_biglittle() {
    add_system "$1" 601 1 0x00000000412fd050
    add_arm_core "$1" armv8_cortex_a55 8 0-1
    add_arm_core "$1" armv8_cortex_a76 9 2-3
}

make_m1() {
    local common=(driver=apple format/event=config:0-7 events/cycles=event=0x02
        events/instructions=event=0x8c)
    add_system "$1" 612 1 0x00000000611f0221
    add_pmu "$1" apple_icestorm_pmu 8 cpus=0-1 "${common[@]}"
    add_pmu "$1" apple_firestorm_pmu 9 cpus=2-3 "${common[@]}"
}

# A virtual machine without a PMU.
make_guest() {
    add_system "$1" 612 2 GenuineIntel 6 85
    add_msr "$1"
}
