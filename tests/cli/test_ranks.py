import fcntl
import glob
import os
import sqlite3
import subprocess
import termios

import pytest
from support import AUDIT, PROGRAMS, audit, caveat_kinds, report
from support.spool import Spool
from support.wording import says

PROGRAM = PROGRAMS / "sites_O2"


def job(sizes, uuids=None):
    """One file for each rank, which uploads that many bytes."""
    files = []
    for rank, size in enumerate(sizes):
        spool = Spool(rank=rank, world_size=len(sizes))
        process = spool.process(rank=rank, world_size=len(sizes))
        process.device(uuid=bytes([(uuids or range(1, 100))[rank]]) * 16)
        process.copy("h2d", size, device_ns=size)
        process.launch("step", at=5000)
        files.append(spool.capture(f"job.{rank}.db"))
    return files


def test_many_files_make_one_report_that_names_the_worst_rank():
    files = job([100, 900, 200])
    result = report(*files)
    assert result["run"]["trusted"] and result["run"]["processes"] == 3
    assert [(site["count"], site["bytes"]) for site in result["sites"]] == [(3, 1200), (3, None)]
    assert [kernel["launches"] for kernel in result["kernels"]] == [3]
    assert [process["h2d_bytes"] for process in result["processes"]] == [100, 900, 200]
    spread = result["spread"]
    assert [
        spread[key] for key in ["min_bus_bytes", "median_bus_bytes", "max_bus_bytes", "worst_rank"]
    ] == [100, 200, 900, 1]
    assert "rank 1" in audit("report", *files).stdout


def test_a_missing_rank_blocks_trust_and_is_named():
    files = job([1, 1, 1])
    [caveat] = report(files[0], files[2])["run"]["caveats"]
    assert (caveat["kind"], caveat["blocking"]) == ("missing-rank", True) and "rank 1" in caveat[
        "message"
    ]


def test_devices_are_told_apart_by_uuid():
    assert len(report(*job([1, 1, 1], uuids=[5, 5, 6]))["run"]["devices"]) == 2


def test_a_merged_capture_reports_as_its_parts_do_and_keeps_their_events():
    files = job([100, 900])
    audit("merge", *files, "-o", "all.db")
    assert report("all.db") == report(*files)
    query = (
        "SELECT rank, bytes FROM v_events JOIN v_processes USING (process_id) WHERE kind = 'h2d'"
    )
    assert sorted(sqlite3.connect("all.db").execute(query)) == [(0, 100), (1, 900)]
    assert "twice" in audit("report", "all.db", *files, status=2).stderr


def test_dry_and_device_captures_are_not_added_up():
    dry = Spool(dry=True)
    dry.process().copy("h2d", 1)
    assert (
        "dry" in audit("merge", *job([1]), dry.capture("dry.db"), "-o", "all.db", status=2).stderr
    )
    assert not os.path.exists("all.db")


def test_a_launcher_that_only_starts_cuda_is_not_counted_as_a_process():
    spool = Spool()
    spool.process().device()
    spool.process().copy("h2d", 1)
    result = spool.report()
    assert result["run"]["processes"] == 1 and caveat_kinds(result) == set()


@pytest.mark.parametrize(
    "variables, name",
    [
        (
            {"OMPI_COMM_WORLD_RANK": "3", "OMPI_COMM_WORLD_SIZE": "8", "SLURM_PROCID": "0"},
            "job.3.db",
        ),
        ({"PMI_RANK": "2", "PMI_SIZE": "4"}, "job.2.db"),
        (
            {
                "SLURM_PROCID": "5",
                "SLURM_JOB_ID": "1",
                "SLURM_STEP_ID": "0",
                "SLURM_STEP_NUM_TASKS": "8",
            },
            "job.5.db",
        ),
        ({"SLURM_PROCID": "0", "SLURM_JOB_ID": "1"}, "job.db"),  # the batch script itself
        ({"RANK": "0", "WORLD_SIZE": "1"}, "job.db"),
        ({"RANK": "captain"}, "job.db"),
        ({"RANK": "16"}, "job.db"),
    ],
)
def test_each_rank_writes_its_own_file(variables, name):
    audit("run", "--dry-run", "-o", "job.db", PROGRAM, env=variables)
    assert os.listdir() == [name]


@pytest.mark.parametrize("in_terminal, name", [(True, "job.db"), (False, "job.0.db")])
def test_an_interactive_slurm_shell_is_no_job_but_the_tasks_that_it_starts_are(in_terminal, name):
    shell = {
        "PTY_PORT": "1234",
        "PROCID": "0",
        "JOB_ID": "1",
        "STEP_ID": "0",
        "STEP_NUM_TASKS": "4",
    }
    leader, terminal = os.openpty()
    subprocess.run(
        [AUDIT, "run", "--dry-run", "-o", "job.db", PROGRAM],
        env=os.environ | {f"SLURM_{key}": value for key, value in shell.items()},
        stdin=subprocess.DEVNULL,
        start_new_session=True,
        preexec_fn=lambda: in_terminal and fcntl.ioctl(terminal, termios.TIOCSCTTY, 0),
        check=True,
    )
    os.close(leader), os.close(terminal)
    assert os.listdir() == [name]
    assert ("missing-rank" in caveat_kinds(report(name))) != in_terminal


def take_turns(second_starts_at, second_gpu):
    """Two ranks with 10 steps of 1,000 ns: a 400 ns kernel, and a download that takes the rest."""
    files = []
    for rank, (start, gpu) in enumerate([(0, 1), (second_starts_at, second_gpu)]):
        spool = Spool(rank=rank, world_size=2, host="node")
        process = spool.process(rank=rank, world_size=2)
        process.device(uuid=bytes([gpu]) * 16)
        for at in range(start, start + 10_000, 1000):
            process.launch(at=at, device_ns=400)
            process.copy("d2h", 8, at=at, host_ns=1000, device_at=at + 990, device_ns=10)
        files.append(spool.capture(f"job.{rank}.db"))
    verdict = report(*files)["verdict"]
    return [verdict[key] for key in ("bound", "basis", "kernel_ns", "transfer_ns", "idle_ns")]


def test_a_copy_is_not_blamed_for_another_rank_s_kernel_on_the_same_gpu():
    assert take_turns(500, second_gpu=1) == ["kernel", "estimated", 8000, 2500, 0]
    for format in ["text", "html"]:
        output = audit("report", "--format", format, "job.0.db", "job.1.db").stdout
        assert "kernel-bound (estimated)" in output.lower()


@pytest.mark.parametrize("start, gpu", [(500, 2), (20_000, 1)])
def test_ranks_on_other_gpus_or_at_other_times_add_up(start, gpu):
    assert take_turns(start, gpu) == ["transfer", "measured", 8000, 12_000, 0]


def test_files_left_by_an_earlier_larger_job_block_trust():
    files = job([1, 1, 1])
    job([5, 5])
    [caveat] = report(*files)["run"]["caveats"]
    assert caveat["blocking"] and says(caveat["message"], "earlier-job")


def test_importing_each_rank_s_spool_overwrites_no_other_rank():
    for rank in range(3):
        audit("import", Spool(rank=rank, world_size=3).write())
    assert sorted(os.listdir()) == ["audit.0.db", "audit.1.db", "audit.2.db"]


def test_the_suggested_command_leaves_out_the_earlier_captures():
    for _ in range(2):
        result = audit("run", "--dry-run", "-o", "job", PROGRAM, env={"PMI_RANK": "0"})
    assert glob.glob(result.stderr.split()[-1]) == ["job.0"]


def test_ranks_that_differ_by_less_than_is_shown_are_not_given_as_a_range():
    text = audit("report", *job([10**7, 10**7 + 8])).stdout
    assert says(text, "ranks-nearly-equal") and "9.5 MiB" in text


def test_tasks_that_each_hold_a_launcher_of_one_worker_keep_their_own_ranks():
    for task in range(4):
        slurm = {"SLURM_PROCID": str(task), "SLURM_STEP_ID": "0", "SLURM_STEP_NUM_TASKS": "4"}
        alone = {"RANK": "0", "WORLD_SIZE": "1", "LOCAL_RANK": "0", "TORCHELASTIC_RUN_ID": "none"}
        audit("run", "--dry-run", "-o", "job.db", PROGRAM, env=slurm | alone)
    assert sorted(os.listdir()) == [f"job.{task}.db" for task in range(4)]
    assert "missing-rank" in caveat_kinds(report("job.0.db"))


def test_runs_of_an_unknown_launcher_never_write_one_capture():
    command = [AUDIT, "run", "--dry-run", "sh", "-c", f"echo; exec {PROGRAMS}/gate_puppet"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    runs = [subprocess.Popen(command, **pipes) for _ in range(3)]
    for run in runs:
        run.stdout.readline()
    for size, run in enumerate(runs, 1):
        run.communicate(f"up {size}\n")
    assert sorted(report(name)["totals"]["h2d"]["bytes"] for name in os.listdir()) == [1, 2, 3]


def test_a_run_that_gains_or_loses_its_rank_leaves_no_earlier_capture_to_pass():
    def run(*options, **variables):
        audit("run", "--dry-run", *options, "true", env={**os.environ, **variables})
        return sorted(glob.glob("*.db"))

    assert run() == ["audit.db"]
    run(RANK="1", WORLD_SIZE="2")
    assert run(RANK="0", WORLD_SIZE="2") == ["audit.0.db", "audit.1.db"]
    assert run() == ["audit.db"]
    run("-o", "audit.0.db")
    assert run() == ["audit.0.db", "audit.db"]
