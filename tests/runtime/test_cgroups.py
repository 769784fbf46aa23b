"""Memory limits, from made-up copies of /proc and of the control groups' folders."""

import pytest

from riesz import InputError
from riesz.runtime import cgroups, memory

V2, V1 = "cgroup2 cgroup2 rw,nsdelegate", "cgroup cgroup rw,memory"
JOB = "system.slice/slurmstepd.scope/job_7"
LAYOUTS = {
    "Slurm": (
        f"0::/{JOB}/step_0/user/task_0",
        ("/", V2),
        {
            f"{JOB}/memory.max": 4000,
            f"{JOB}/step_0/memory.max": 9000,
            f"{JOB}/step_0/user/task_0/memory.max": "max",
            "system.slice/slurmstepd.scope/job_8/memory.max": 10,
        },
    ),
    "Slurm, version 1": (
        "5:cpu,cpuacct:/\n4:memory:/slurm/uid_1/job_7/step_0\n0::/user.slice",
        ("/", V1),
        {"memory.limit_in_bytes": 2**63 - 4096, "slurm/uid_1/job_7/memory.limit_in_bytes": 4000},
    ),
    "container": ("0::/", ("/", V2), {"memory.max": 4000}),
    "container, version 1": (
        "4:memory:/docker/abc",
        ("/docker/abc", V1),
        {"memory.limit_in_bytes": 4000},
    ),
}


@pytest.mark.parametrize(("groups", "mount", "files"), LAYOUTS.values(), ids=LAYOUTS)
def test_the_tightest_enclosing_group_binds(tmp_path, monkeypatch, groups, mount, files):
    (root, system), folder = mount, tmp_path / "groups"
    for name, limit in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"{limit}\n")
    (tmp_path / "cgroup").write_text(groups + "\n")
    (tmp_path / "mountinfo").write_text(
        f"22 1 8:1 / / rw - ext4 /dev/sda1 rw\n30 22 0:26 {root} {folder} rw shared:4 - {system}\n"
    )
    monkeypatch.setattr(memory, "memory_limits", lambda: cgroups.memory_limits(str(tmp_path)))
    assert memory.available() == 4000
    with pytest.raises(InputError, match="Use less"):
        memory.require(1e8, "The job", "Use less.")


def test_a_system_without_control_groups_sets_no_limit(tmp_path):
    assert list(cgroups.memory_limits(str(tmp_path))) == []
