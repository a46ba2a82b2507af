"""CPU quotas, on trees laid out as the kernel's."""

import pytest

from pasbr.service import cores

V2 = "30 23 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw\n"
V1 = "37 36 0:33 {} /sys/fs/cgroup/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n"
HYBRID = V1.format("/") + V2.replace("/sys/fs/cgroup", "/sys/fs/cgroup/unified")
UNIT = "system.slice/pasbr.service"


def v1(group, quota):
    return {f"cpu,cpuacct/{group}/cpu.cfs_quota_us": quota, f"cpu,cpuacct/{group}/cpu.cfs_period_us": 100000}


CASES = {
    "v2 container": (V2, "0::/", {"cpu.max": "150000 100000"}, 2),
    "v2 unit": (V2, f"0::/{UNIT}", {f"{UNIT}/cpu.max": "300000 100000"}, 3),
    "v2 slice": (V2, f"0::/{UNIT}", {f"{UNIT}/cpu.max": "8000 1000", "system.slice/cpu.max": "200 1000"}, 1),
    "v2 unlimited": (V2, f"0::/{UNIT}", {f"{UNIT}/cpu.max": "max 100000", "other/cpu.max": "1 1"}, None),
    "v1 container": (V1.format("/docker/ab"), "4:cpu,cpuacct:/docker/ab", v1(".", 400000), 4),
    "v1 slice": (
        HYBRID,
        f"4:cpu,cpuacct:/{UNIT}\n3:cpuset:/\n0::/{UNIT}",
        v1(".", -1) | v1("system.slice", 200000) | v1(UNIT, -1),
        2,
    ),
    "v1 unlimited": (HYBRID, "4:cpu,cpuacct:/\n0::/", v1(".", -1), None),
    "another group's mount": (V1.format("/docker/cd"), "4:cpu,cpuacct:/docker/ab", v1(".", 100000), None),
}


@pytest.mark.parametrize("case", CASES)
def test_the_tightest_quota_above_the_process_counts(tmp_path, case):
    mounts, groups, quotas, expected = CASES[case]
    files = {
        "proc/self/mountinfo": "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n" + mounts,
        "proc/self/cgroup": groups,
    }
    for name, text in (files | {f"sys/fs/cgroup/{name}": text for name, text in quotas.items()}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(str(text).rstrip("\n") + "\n")
    assert cores.cpu_quota(tmp_path) == expected


def test_a_system_without_cgroups_has_no_quota(tmp_path):
    assert cores.cpu_quota(tmp_path) is None


def test_a_quota_caps_the_cores_and_never_adds_any(monkeypatch):
    found = []
    for quota in (None, 1, 10_000):
        monkeypatch.setattr(cores, "cpu_quota", lambda quota=quota: quota)
        found.append(cores.usable_cores())
    assert found == [found[0], 1, found[0]]
